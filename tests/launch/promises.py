"""What `weir run` promises through every launcher. `way` has the keys that choose one."""

import shutil
import signal
from pathlib import Path

import numpy as np
from heat import serial_heat
from processes import BUILD, MPI_SETTINGS, build_setting, require, run, until
from workflows import kill, kill_and_resume, lines, processes_of_runs, write

AWKWARD = 'it\'s "a" $HOME `id` $(id) \\ * %j; é'
LINGER = "echo $$ >>started; until [ -e go ]; do sleep 0.1; done; echo >>finished"


def ranks_of(way):
    return 1 if way["launcher"] == "local" else 2


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[0] != "Z"
    except OSError:
        return False


def check_words_arrive_unchanged(weir, way):
    Path(AWKWARD).mkdir()
    words = ["", ":", "-n", AWKWARD, "two\nlines"]
    show = 'printf "<%s>" "$W" "$@" >seen.$$; echo logged'
    module = {"name": AWKWARD, "command": ["sh", "-c", show, "-", *words], "folder": "in $'here"}
    module |= {"size": ranks_of(way), "environment": {"W": AWKWARD, **MPI_SETTINGS}, **way}
    write(module, path=f"{AWKWARD}/w.cfg", cores=8)
    weir("run", f"{AWKWARD}/w.cfg")
    seen = [path.read_text() for path in Path(AWKWARD, "in $'here").glob("seen.*")]
    assert seen == ["".join(f"<{word}>" for word in [AWKWARD, *words])] * ranks_of(way)
    (log,) = Path(AWKWARD).glob("weir-runs/*/logs/*")
    assert lines(log).count("logged") == ranks_of(way)


def check_a_stream_joins_modules(weir, way):
    """The writer cannot end before its reader has come, so they must run at once."""
    run(BUILD / "examples/writer", "in.weir")
    write(
        {
            "name": "from",
            "command": [str(weir.path), "cp", "in.weir", "fields"],
            "outputs": {"fields": "stream:live"},
            **way,
        },
        {
            "name": "to",
            "command": [str(weir.path), "cp", "fields", "out.weir"],
            "inputs": {"fields": "stream:live"},
            **way,
        },
    )
    weir("run", "w.cfg")
    weir("diff", "in.weir", "out.weir")


def check_a_failure_fails_the_run(weir, way):
    write(
        {"name": "bad", "command": ["sh", "-c", "exit 7"], **way},
        {"name": "next", "command": ["touch", "ran"], "depends": ["bad"]},
    )
    assert "bad failed: exit status 7" in weir("run", "w.cfg", status=1).stderr
    assert not Path("ran").exists()


def start_lingering(weir, way):
    module = {"name": "long", "command": ["sh", "-c", LINGER], "size": ranks_of(way), **way}
    after = {"name": "after", "command": ["cp", "finished", "seen"], "depends": ["long"]}
    write({**module, "environment": MPI_SETTINGS}, after)
    runner = weir.start("run", "w.cfg")
    until(lambda: len(lines("started")) == ranks_of(way))
    return runner


def check_an_interrupt_leaves_nothing(weir, way):
    runner = start_lingering(weir, way)
    runner.send_signal(signal.SIGINT)
    runner.finish(status=-signal.SIGINT)
    assert not any(map(is_running, lines("started"))) and not processes_of_runs()[0]
    assert not Path("finished").exists() and not Path("seen").exists()


def check_resuming_adopts_what_runs(weir, way):
    runner = start_lingering(weir, way)
    resumed = kill_and_resume(weir, runner)
    Path("go").touch()
    resumed.finish()
    assert len(lines("started")) == len(lines("seen")) == ranks_of(way)


def check_resuming_ends_what_has_no_shepherd(weir, way):
    runner = start_lingering(weir, way)
    first = lines("started")
    kill(runner.pid, *processes_of_runs()[1])
    runner.wait()
    resumed = weir.start("run", "w.cfg", "--resume")
    until(lambda: len(lines("started")) == 2 * len(first))
    assert not any(map(is_running, first))
    Path("go").touch()
    resumed.finish()
    assert len(lines("seen")) == len(first)


SIZE, STEPS, SWEEPS = 37, 4, 5


def copy_example(monkeypatch):
    """The example as it is built, on a smaller plate and with no pauses."""
    built = BUILD / "examples/workflow"
    require((built / "heat").exists(), "gfortran and MPI")
    for pattern in "heat", "*.py", "*.cfg", "*.ini", "*.sbatch":
        for path in built.glob(pattern):
            shutil.copy(path, ".")
    if "address" in build_setting("WEIR_SANITIZE"):
        # Python must load the sanitizer first, and neither it nor MPI frees all that it has.
        runtime = run("cc", "-print-file-name=libasan.so").stdout.strip()
        runtime += ":" + run("cc", "-print-file-name=libstdc++.so").stdout.strip()
        script = Path("analysis.py")
        script.write_text(script.read_text().replace("\n", f"\nLD_PRELOAD={runtime} ", 1))
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    for path in [*Path().glob("*.cfg"), Path("simulation.sbatch")]:
        text = path.read_text().replace("128 20 50 0.2", f"{SIZE} {STEPS} {SWEEPS}")
        path.write_text(
            text.replace('"128", "20", "50", "0.2"', f'"{SIZE}", "{STEPS}", "{SWEEPS}"')
        )


def check_example_results(weir):
    def read(location, name, step):
        return np.frombuffer(
            weir("dump", location, name, "--raw", f"--step={step}", text=False).stdout
        )

    assert weir.ls("run.weir")["steps"] == weir.ls("summary.weir")["steps"] == STEPS
    for step, plate in zip(range(STEPS), list(serial_heat())[::SWEEPS]):
        np.testing.assert_allclose(read("run.weir", "T", step), plate.ravel(), rtol=1e-12)
        np.testing.assert_allclose(read("summary.weir", "total", step), plate.sum(), rtol=1e-12)
    images = {path.read_bytes() for path in Path("images").glob("T-*.png")}
    assert len(images) == STEPS and all(image[1:4] == b"PNG" for image in images)
