from pathlib import Path

from puppet import field


def test_a_sound_file(weir, sample):
    result = weir("check", "run.weir")
    assert (result.stdout, result.stderr) == ("run.weir: ok, 5 steps, 11 blocks, 536 B\n", "")


def test_each_damaged_block_is_named(weir, sample, damage, values):
    weir("cp", "run.weir", "good.weir")
    for step in 1, 3:
        damage("run.weir", field(step).tobytes())
    result = weir("check", "run.weir", status=1)
    first, second, total = result.stderr.splitlines()
    assert "step 1, T, block 0" in first and "step 3, T, block 0" in second
    assert "damaged in 2 places" in total and result.stdout == ""

    assert values("run.weir", "T", "--step", "2") == field(2).ravel().tolist()
    assert weir("dump", "run.weir", "T", "--step", "1", status=1).stdout == ""
    weir("diff", "run.weir", "good.weir", status=2)
    assert "stopped after 1 step" in weir("cp", "run.weir", "out.weir", status=1).stderr
    assert weir.ls("out.weir")["writer"] == "lost"


def test_it_goes_on_past_damaged_metadata(weir, writer, damage):
    out = writer("run.weir").commit(first=field(1)).commit(peculiar=1.0).commit(last=field(2))
    out.close()
    damage("run.weir", b"peculiar")
    damage("run.weir", field(2).tobytes())
    errors = weir("check", "run.weir", status=1).stderr
    assert "step 1: " in errors and "step 2, last" in errors
    listed = weir("ls", "run.weir", status=1)
    assert "first" in listed.stdout and "last" in listed.stdout and "step 1: " in listed.stderr


def test_a_block_hidden_by_another_is_checked_too(weir, writer, damage):
    writer("run.weir").write("T", field(1)).commit(T=field(2)).close()
    damage("run.weir", field(1).tobytes())
    assert "T, block 0" in weir("check", "run.weir", status=1).stderr


def test_a_missing_data_file(weir, sample):
    (data,) = [p for p in Path("run.weir").iterdir() if field(4).tobytes() in p.read_bytes()]
    data.unlink()
    assert data.name in weir("check", "run.weir", status=1).stderr


def test_repair_rebuilds_a_damaged_index_and_keeps_it(weir, sample):
    weir("cp", "run.weir", "good.weir")
    Path("run.weir/index-000001").write_bytes(b"rubbish")
    weir("check", "run.weir", status=1)
    rebuilt, verdict = weir("check", "run.weir", "--repair").stdout.splitlines()
    assert "'index-000001' with 5 steps" in rebuilt and "ok, 5 steps" in verdict
    assert Path("run.weir/index-000001.original-1").read_bytes() == b"rubbish"
    weir("diff", "run.weir", "good.weir")


def test_the_commands_take_the_steps_that_are_kept(weir, sample, values):
    weir("cp", "run.weir", "kept.weir?keep=2")
    assert "ok, 2 steps" in weir("check", "kept.weir").stdout
    assert values("kept.weir", "T", "--step", "4") == field(4).ravel().tolist()
    assert weir("dump", "kept.weir", "T", "--step", "1", status=1).stdout == ""
    assert "no longer keeps 3" in weir("cp", "kept.weir", "copy.weir").stderr
    assert values("copy.weir", "T", "--step", "0") == field(3).ravel().tolist()
