"""Stripes, switching and adaptive writing on several ranks. Lustre and a slow target are mocks."""

import os
from pathlib import Path

import pytest
from processes import run
from test_methods import BP, LUSTRE, Edited, printed_for, stored_steps, stripes_asked
from toolchains import PROGRAMS, AdiosTools, WeirTools, bpls, launch

RANKS, BLOCKS = 3, 16


@pytest.fixture(scope="module")
def parallel(tmp_path_factory):
    slow = PROGRAMS / "slow_target.c", *LUSTRE
    return WeirTools().build(PROGRAMS / "steps.c", *slow, folder=tmp_path_factory.mktemp("slow"))


@pytest.fixture(scope="module")
def on_adios(tmp_path_factory):
    return AdiosTools().build(PROGRAMS / "steps.c", folder=tmp_path_factory.mktemp("adios"))


def test_mpi_lustre_has_a_stripe_for_each_rank(parallel):
    assert stripes_asked(*launch(2), parallel, "write", "x.bp", "MPI_LUSTRE", "") == {(1 << 20, 2)}
    assert "double T 3*{2, 4} = 0 / 213" in bpls("x.bp", "-l")


def test_ranks_switch_together(parallel, start):
    Edited.edit("x.bp?subfiles=2")
    reader = start("env", f"STEPS={Edited.STEPS}", *launch(0), parallel, "read", "x.bp", BP, "")
    writer = Edited(start, *launch(2), parallel)
    writer.step()
    assert reader.stdout.readline().decode() == printed_for(2, 1)
    gone = range(writer.switch("stream:live"), writer.switch("x.bp"))
    writer.finish()
    assert printed_for(2, 1) + reader.finish().stdout == printed_for(2, Edited.STEPS)
    assert stored_steps("x.bp") == [step for step in range(Edited.STEPS) if step not in gone]


@pytest.mark.parametrize("method", ["ADAPTIVE", "MPI_AGGREGATE"])
@pytest.mark.parametrize("name", ["x.weir", "x.bp"])
def test_only_adaptive_moves_blocks_from_a_slow_file(parallel, weir, method, name):
    Path("weir.ini").write_text(f"[x.bp]\nto = x.weir?subfiles={RANKS}\n")
    writing = parallel, "write", name, method, f"num_aggregators={RANKS}"
    run("env", f"BULK={BLOCKS}", *launch(RANKS), *writing)
    sizes = [path.stat().st_size for path in sorted(Path("x.weir").glob("data-*"))]
    assert len(sizes) == RANKS and sum(sizes) >= 3 * RANKS * BLOCKS << 19
    share = sizes[1] / sum(sizes)
    assert share < 0.15 if method == "ADAPTIVE" else share == pytest.approx(1 / RANKS, rel=0.05)
    assert "ok, 3 steps" in weir("check", "x.weir").stdout
    assert weir("dump", "x.weir", "T", "--step=2", "--start=2,0").stdout == "220 221 222 223\n"


@pytest.mark.parametrize(
    "method, parameters",
    [
        ("MPI_AGGREGATE", ""),
        *[("ADAPTIVE", given) for given in ("", "index=close", "codec=T=zlib", "stripe_size=1MiB")],
    ],
)
def test_only_adaptive_moves_ranks_from_a_slow_subfile(parallel, on_adios, method, parameters):
    writing = parallel, "write", "x.bp", method, parameters
    run("env", f"BULK={BLOCKS}", "PRETENDED_LUSTRE=layouts", *launch(RANKS), *writing)
    sizes = [path.stat().st_size for path in sorted(Path("x.bp.dir").iterdir())]
    assert len(sizes) == RANKS and sum(sizes) >= 3 * RANKS * BLOCKS << 19
    share = sizes[1] / sum(sizes)
    assert share < 0.15 if method == "ADAPTIVE" else share == pytest.approx(1 / RANKS, rel=0.05)
    dumped = run("bpls", "-d", "-y", "-n", "12", "x.bp", "T").stdout
    assert all(line.removesuffix(" K") in dumped for line in printed_for(RANKS).splitlines())
    # ADIOS aborts on a read of a compressed variable with no selection, in its own files too.
    for reader in [parallel] if "zlib" in parameters else [parallel, on_adios]:
        assert run(*launch(0), reader, "read", "x.bp", BP, "").stdout == printed_for(RANKS)


@pytest.mark.parametrize("method", [("ADAPTIVE", ""), ("MPI_AGGREGATE", "adaptive=Yes")])
def test_adaptive_remembers_a_slow_subfile_that_probes_do_not_show(parallel, method):
    """The first append opens a writer, and the third step goes by what that has timed."""
    writing = parallel, "write", "x.bp", *method
    run("env", f"BULK={BLOCKS}", "HIDES=1", *launch(RANKS), *writing)
    assert Path("x.bp.dir/x.bp.1").stat().st_size // (BLOCKS << 19) == 2


def test_large_steps_are_copied_only_while_adapting(parallel, start):
    def peak_mebibytes(parameters):
        writing = parallel, "write", "fast.bp", "ADAPTIVE", parameters
        _, status, usage = os.wait4(start("env", "BULK=512", *launch(2), *writing).pid, 0)
        assert status == 0
        return usage.ru_maxrss >> 10

    assert peak_mebibytes("adaptive=off") < 256 <= peak_mebibytes("")  # a rank's step
