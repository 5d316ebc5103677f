"""What test_python.py runs, in a Python that has the package."""

import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import weir
import xarray

TYPES = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16 S1 >f8".split()


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_step(name):
    return weir.Reader(name).next_step()


def test_steering():
    Path("weir.ini").write_text("[f]\nto = null:\nsteer = dt=0.25&mode=fine\n")
    with weir.Writer("f") as writer:
        assert (writer.steering("dt", 1), writer.steering("mode", "")) == (0.25, "fine")
        assert (writer.steering("other", 7), writer.steering("other")) == (7, None)
        with pytest.raises(weir.Invalid, match="not a number"):
            writer.steering("mode")
    with pytest.raises(weir.Invalid, match="closed"):
        writer.steering("dt", "")


def test_every_type_and_layout_comes_back():
    base = np.arange(24).reshape(2, 3, 4)
    arrays = {name: base.astype(name) for name in TYPES}
    arrays |= {"fortran": np.asfortranarray(base), "section": base[::-1, 1:, ::2]}
    arrays |= {"repeated": np.broadcast_to(7, (2, 3)), "empty": np.zeros((0, 3)), "one": np.int8(3)}
    attrs = {"text": "é\udcff", "texts": ["", "b"], "one": [5], "number": 2.5}
    with weir.Writer("run.weir") as writer:
        for name, array in arrays.items():
            writer.write(name, array)
        writer.write("note", "héllo", attrs=attrs)
        writer.commit()
    step = first_step("run.weir")
    assert list(step) == [*arrays, "note"] and step.time is None
    for name, array in arrays.items():
        assert np.array_equal(step[name][...], array), name
        assert np.array_equal(step[name].view(), array), name
        assert step[name].dtype == array.dtype.newbyteorder("=")
    assert step["note"][...] == "héllo"
    assert {key: np.asarray(value).tolist() for key, value in step["note"].attrs.items()} == attrs


def random_index(random, extent):
    if random.random() < 0.25:
        return int(random.integers(-extent, extent))
    first, end = (random.choice([None, *range(-extent - 2, extent + 3)]) for _ in range(2))
    return slice(first, end, random.choice([None, 1, 2, 5, -1, -3]))


def test_random_slices_match_numpy():
    random = np.random.default_rng(0)
    whole = random.normal(size=(6, 5, 7))
    with weir.Writer("run.weir") as writer:
        for first in 0, 3:
            writer.write("a", whole[first : first + 3], shape=whole.shape, start=(first, 0, 0))
        writer.commit()
    variable = first_step("run.weir")["a"]
    for _ in range(500):
        key = tuple(random_index(random, extent) for extent in whole.shape)
        key = [key, key[:1], (..., key[2]), (key[0], ..., key[2])][random.integers(4)]
        if random.random() < 0.25:
            at = random.integers(len(key) + 1)
            key = (*key[:at], np.newaxis, *key[at:])
        expected = np.asarray(whole[key])
        assert np.array_equal(variable[key], expected), key
        out = np.empty(expected.shape, "f4")
        assert variable.read(key, out=out) is out and np.array_equal(out, expected.astype("f4")), (
            key
        )
    assert np.array_equal(variable.read(np.s_[1, ::2], block=-1), whole[4, ::2])
    assert variable.blocks[1] == ((3, 0, 0), (3, 5, 7), 0)
    assert (len(variable), variable.size) == (6, whole.size)
    assert variable.statistics().max == whole.max()


def test_each_block_of_a_string_is_its_own():
    with weir.Writer("run.weir") as writer:
        for text in "a longer one", "short":
            writer.write("s", text)
        writer.commit()
    variable = first_step("run.weir")["s"]
    assert [variable.read(block=i) for i in (0, 1)] == ["a longer one", "short"]


def test_mistakes_raise_and_name_their_cause():
    with weir.Writer("run.weir") as writer:
        with pytest.raises(weir.Busy):
            weir.Writer("run.weir")
        for value, options, error in [
            (np.zeros(2, "f2"), {}, TypeError),
            (np.ma.masked_equal([1, 2], 1), {}, TypeError),
            ([1], {"shape": (2, 2)}, weir.Invalid),
            ([1], {"shape": (2,), "start": (-1,)}, weir.Invalid),
            ([1], {"start": (1,)}, weir.Invalid),
            (1, {"joined": True}, weir.Invalid),
            ("a\0b", {}, weir.Invalid),
        ]:
            with pytest.raises(error):
                writer.write("a", value, **options)
        for _ in range(2):
            writer.write("a", [1, 2])
            writer.write("p", [[1], [2]], local=True)
            writer.commit()
    with pytest.raises(weir.Invalid, match="closed"):
        writer.commit()
    with pytest.raises(weir.Invalid, match="the nearest"):
        weir.Reader("run.weir?timeuot=1")
    reader = weir.Reader("run.weir")
    step = reader.seek(-1)
    variable = step["a"]
    assert step.index == 1 and "b" not in step and step["p"][...].tolist() == [1, 2]
    for key, error in [(2, IndexError), ((0, 0), IndexError), ([0], TypeError), (0.5, TypeError)]:
        with pytest.raises(error):
            variable[key]
    with pytest.raises(weir.Invalid, match="shape"):
        variable.read(out=np.empty(1))
    assert reader.next_step() is None
    for use in lambda: variable[0], lambda: variable.attrs, lambda: list(step):
        with pytest.raises(weir.Invalid, match="left this step"):
            use()
    with pytest.raises(weir.NotFound, match="no step 2"):
        reader.seek(2)


def test_an_exception_aborts_and_a_wait_runs_out():
    with weir.Reader("run.weir") as reader:
        with pytest.raises(TimeoutError):
            reader.next_step(0.01)
        with pytest.raises(ZeroDivisionError), weir.Writer("run.weir") as writer:
            writer.commit()
            writer.write("a", 1 / 0)
        assert reader.next_step().index == 0
        with pytest.raises(weir.PeerLost):
            reader.next_step()


def is_shared(array):
    for line in Path("/proc/self/maps").read_text().splitlines():
        first, end = (int(word, 16) for word in line.split()[0].split("-"))
        if first <= array.ctypes.data < end:
            return line.split()[1].endswith("s")


def test_views_share_memory_outlast_their_step_and_hold_nobody_back():
    """The writer is a thread, which could not run if a wait kept the GIL."""

    def write():
        with weir.Writer("stream:live?budget=2MiB") as writer:
            for step in range(12):
                writer.write("a", np.arange(100_000.0) + step)
                writer.commit()

    thread = threading.Thread(target=write)
    views = []
    with weir.Reader("stream:live") as reader:
        thread.start()
        for step in reader:
            views.append(step["a"].view(np.s_[7:])[::2])
            assert is_shared(views[-1]) and not views[-1].flags.writeable
            gc.collect()
    thread.join()
    assert len(views) == 12 and not any(map(is_shared, views))
    for index, view in enumerate(views):
        assert np.array_equal(view, np.arange(7.0, 100_000, 2) + index)


@pytest.mark.parametrize("name", ["stream:live", "run.weir", "run.weir?async=on"])
def test_reserved_arrays_are_filled_in_place_and_outlast_the_commit(name):
    """Two large arrays share a page, and each step's memory is used again by a later one."""
    counts = {"a": (3, 50_001), "b": 140_001, "small": (2, 2), "one": (), "none": (0, 3)}
    kept = []

    def write():
        with weir.Writer(name) as writer:
            for step in range(6):
                arrays = {key: writer.reserve(key, count) for key, count in counts.items()}
                assert is_shared(arrays["a"]) == name.startswith("stream:")
                for key in counts:
                    arrays[key][...] = step + len(key)
                kept.append(arrays["a"][1:])
                del arrays
                with pytest.warns(RuntimeWarning, match="'a' was still in use") as caught:
                    writer.commit()
                assert len(caught) == 1 and not is_shared(kept[-1])
                kept[-1] += 100

    with weir.Reader(name.split("?")[0]) as reader, ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        for step in reader:
            for key, count in counts.items():
                assert np.array_equal(step[key].view(), np.full(count, step.index + len(key)))
        writing.result()
    assert [set(np.unique(array)) for array in kept] == [{101 + step} for step in range(6)]


def test_a_reserved_block_is_placed_and_outlasts_an_abort():
    with weir.Writer("run.weir, stream:live?readers=0") as writer:
        for wrong, error in [
            ((-1,), weir.Invalid),
            ((2, "f2"), TypeError),
            ((2, ">f8"), TypeError),
        ]:
            with pytest.raises(error):
                writer.reserve("a", *wrong)
        for half in 0, 1:
            place = {"shape": [200_000], "start": [half * 100_000], "dims": ["x"]}
            writer.reserve("a", 100_000, "i4", **place).fill(half + 1)
        writer.commit()
        lost = writer.reserve("a", 100_000)
        lost[...] = 7
        writer.abort()
    lost += 1
    assert (lost == 8).all()
    variable = first_step("run.weir")["a"]
    assert np.array_equal(variable[...], np.repeat([1, 2], 100_000)) and variable.dims == ("x",)


def test_a_pool_is_a_mapping():
    with weir.Pool() as pool:
        large = np.arange(300_000).reshape(-1, 3)
        pool.update({"a": b"1", ("a", "b"): large[:, 1], b"\xff": b""})
        assert dict(pool) == {"a": b"1", ("a", "b"): large[:, 1].tobytes(), "\udcff": b""}
        assert ("a", "c") not in pool and pool.get("z") is None and len(pool) == 3
        assert [pool.put_if_absent(key, b"2") for key in "az"] == [False, True]
        threading.Timer(0.2, pool.__setitem__, ("late", b"here")).start()
        assert pool.wait("late") == b"here"
        for wrong, error in [
            (lambda: pool.wait("never", 0.01), weir.Timeout),
            (lambda: pool.pop("never"), KeyError),
            (lambda: pool["k" * 2000], ValueError),
            (lambda: pool[1], TypeError),
            (lambda: pool.update(a="text"), TypeError),
        ]:
            with pytest.raises(error):
                wrong()
        pool.clear()
        assert not list(pool)
        threading.Timer(0.1, pool.close).start()
        with pytest.raises(weir.Invalid, match="closed"):
            pool.wait("never")


def test_xarray_reads_lazily():
    with weir.Writer("run.weir?keep=3") as writer:
        writer.write("x", np.arange(3) * 10, dims=["x"], constant=True)
        for step in range(5):
            field = np.float32([[step, -1, 2], [3, 4, 5]])
            writer.write("T", field, dims=["y", "x"], attrs={"_FillValue": np.float32(-1)})
            writer.write("p", [1], local=True)
            writer.write("label", f"step {step}")
            writer.commit(time=step / 2)
    with pytest.warns(UserWarning, match="p left out"):
        data = xarray.open_dataset("run.weir")
    assert not data["T"].variable._in_memory and data["T"].dims == ("step", "y", "x")
    assert data["step"].values.tolist() == [1, 1.5, 2] and data["label"].values[2] == "step 4"
    assert data["T"].sel(x=0, y=0)[::-1].values.tolist() == [4, 3, 2]
    assert np.isnan(pickle.loads(pickle.dumps(data))["T"][1, 0, 1])
    data.close()


def test_xarray_keeps_every_step_of_a_variable_that_some_lack():
    written = {"mesh": [0], "even": [0, 2, 4], "early": [0, 1], "middle": [2, 3], "late": [4]}
    with weir.Writer("run.weir") as writer:
        for step in range(5):
            for name in [name for name, steps in written.items() if step in steps]:
                writer.write(name, [step, -step])
            writer.commit(time=step / 2)
    with xarray.open_dataset("run.weir") as data:
        assert data["mesh"].dims == ("mesh_0",)
        for name, steps in list(written.items())[1:]:
            assert data[name].values.tolist() == [[step, -step] for step in steps]
            assert data[name][f"{name}_step"].values.tolist() == [step / 2 for step in steps]
