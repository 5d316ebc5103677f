"""Tasks by ssh, on a real sshd from which the workflow's folder is hidden."""

import os
import re
import shlex
import shutil
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest
from actors import ACTOR, actor, prov
from processes import require, until
from sshd import sshd
from workflows import gate, lines, open_gate, processes_of_runs, shell, write

UNSHARE = ["unshare", *([] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"])]
RULES = [{"when": f"n == {k}", "steer": {"dt": k + 10}} for k in (0, 4, 5)]
STEERED = [1, 10, 10, 10, 10, 14, 15, 15]
RUN = Path("weir-runs/w.1")


def hiding(folder, *more):
    script = 'mount -t tmpfs none "$0"; ' + "ip link set lo up; " * bool(more) + 'exec "$@"'
    return [*UNSHARE, "--mount", *more, "sh", "-ec", script, str(folder)]


@pytest.fixture
def far(scratch_folder, monkeypatch):
    """The far side's working folder. The test's own is then one that the far side cannot see."""
    near, far = Path.cwd() / "near", Path.cwd() / "far"
    near.mkdir()
    far.mkdir()
    with sshd(forwarding=True, within=hiding(near)) as ssh:
        monkeypatch.setenv("WEIR_SSH", shlex.join(ssh))
        monkeypatch.chdir(near)
        yield far


def away(far, module, **more):
    return {**module, "host": "far", "folder": str(far), "tunnel": True, **more}


def write_steered(far, calls, ranks=1, **more):
    sim = actor("sim", f"to=f {calls}", ranks, outputs={"f": "run.weir"}, rules=RULES)
    note = shell("note", "echo {step} >>trace", each_step=str(far / "run.weir"))
    return write(away(far, sim, **more), note)


def series(far, variable):
    return prov("series", str(far / "run.weir"), variable)["max"]


def fired():
    return sorted(map(int, lines()))


def test_without_a_tunnel_the_far_side_cannot_report(weir, far):
    weir("run", write(away(far, actor("sim", "to=run.weir commit=1 close"), tunnel=False)))
    assert "no provenance is reported" in (RUN / "logs/sim.log").read_text()


@pytest.mark.parametrize("own_network", [False, True])
def test_steps_fire_and_rules_steer_from_the_very_next_step(weir, far, own_network):
    ssh = shlex.split(os.environ["WEIR_SSH"])
    if own_network:  # the same server, with a loopback of its own and no other interface
        require(shutil.which("ip"), "iproute2")
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        server = [program, "-i", "-f", str(Path(ssh[-1]).with_name("server"))]
        ssh += ["-o", "ProxyCommand=" + shlex.join([*hiding(Path.cwd(), "--net"), *server])]
    calls = "label=K commit=8 await=end.open close"
    runner = weir.start("run", write_steered(far, calls, ranks=2, launcher_command=ssh))
    until(lambda: len(lines()) == 8)
    open_gate(far / "end")
    runner.finish()
    assert (fired(), series(far, "dt")) == (list(range(8)), STEERED)
    assert prov("attributes", str(far / "run.weir"))["attributes"][0]["value"] == "K"
    assert (RUN / "logs/sim.log").read_text() == "" and not list(RUN.glob("reports/*"))


def test_a_rule_switches_the_destination_and_a_reader_is_traced(weir, far):
    rules = [{"when": "n == 1", "switch": {"f": "run.weir, more.weir"}}]
    sim = actor("sim", "to=f commit=4 close", outputs={"f": "run.weir"}, rules=rules)
    look = actor("look", "from=in each=T detach", inputs={"in": "run.weir"})
    weir("run", write(away(far, sim), away(far, look)))
    assert prov("series", str(far / "more.weir"), "n")["max"] == [2, 3]
    assert "T; steps 0-3" in weir("prov", "used", str(far / "run.weir")).stdout


def test_a_close_waits_for_a_long_spool(weir, far):
    calls = "to=null: touch=began await=1.open commit=20000 touch=1.done close"
    runner = weir.start("run", write(away(far, actor("sim", calls))))
    until((far / "began").exists)
    (shepherd,) = processes_of_runs()[1]
    os.kill(shepherd, signal.SIGSTOP)
    try:
        open_gate(far / "1")
        until((far / "1.done").exists)
        time.sleep(0.3)  # for a close that does not wait to end
    finally:
        os.kill(shepherd, signal.SIGCONT)
    runner.finish()
    assert prov("series", "null:", "n")["max"] == list(range(20000))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_the_tunnel_outlasts_its_runner(weir, far, blow):
    calls = "commit=2 await=1.open commit=3 touch=1.done await=2.open commit=3 close"
    runner = weir.start("run", write_steered(far, calls))
    until(lambda: len(lines()) == 2)
    runner.send_signal(blow)
    open_gate(far / "1")
    until((far / "1.done").exists)
    if blow == signal.SIGKILL:
        runner.wait()
        runner = weir.start("run", "w.cfg", "--resume")
    runner.send_signal(signal.SIGCONT)
    until(lambda: set(fired()) == set(range(5)) and len(prov("events")["events"]) == 2)
    open_gate(far / "2")
    runner.finish()
    assert sorted(set(fired())) == list(range(8))
    assert series(far, "dt") == [1, 10, 10, 10, 10, 10, 15, 15]


def test_a_task_that_ends_with_no_runner_loses_nothing(weir, far):
    runner = weir.start("run", write_steered(far, "touch=began await=1.open commit=3 close"))
    until((far / "began").exists)
    runner.kill()
    runner.wait()
    size = (RUN / "endings-1").stat().st_size
    open_gate(far / "1")
    until(lambda: (RUN / "endings-1").stat().st_size > size)
    shutil.rmtree(far / "run.weir")
    weir("run", "w.cfg", "--resume")
    assert fired() == series(far, "n") == [0, 1, 2]


def secret_in(path):
    return re.search(rb"secret (\w+)", Path(path).read_bytes())[1]


@pytest.mark.parametrize("size", [1, 2])
def test_the_secret_is_only_in_a_private_folder_that_goes_with_the_task(weir, far, size):
    require(size == 1 or shutil.which("mpirun"), "Open MPI")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    as_root |= {f"OMPI_MCA_{part}_tcp_if_include": "lo" for part in ("btl", "oob")}
    script = f"{ACTOR} to=null: commit=1 close; echo $WEIR_RUN >>folder; {gate('never')}"
    module = shell("sim", script, size=size, environment=as_root)
    runner = weir.start("run", write(away(far, module)))
    until(lambda: len(lines(far / "folder")) == size)
    folder = Path(lines(far / "folder")[0])
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]
    secret = secret_in(folder / "tunnel")
    assert secret not in (secret_in(RUN / "contact"), secret_in(RUN / "shepherd-1"))
    shown = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            shown.append(path.read_bytes())
    assert any(b"\0-R\0" in words for words in shown)
    assert not any(secret in words for words in shown)
    weir("run", "w.cfg", "--stop")
    runner.finish(status=1)
    until(lambda: not folder.exists())
    assert not any(secret in path.read_bytes() for path in RUN.rglob("*") if path.is_file())


def test_a_port_that_is_taken_is_changed_for_another(weir, far):
    script = f'echo "$4" >>ports; {gate("taken")}; exec {os.environ["WEIR_SSH"]} "$@"'
    ssh = ["sh", "-c", f"cd {Path.cwd()}; {script}", "sh"]
    runner = weir.start("run", write_steered(far, "commit=1 close", launcher_command=ssh))
    (route,) = until(lambda: lines("ports"))
    with socket.create_server(("127.0.0.1", int(route.split(":")[1]))):
        open_gate("taken")
        runner.finish()
    assert len(lines("ports")) > 1 and fired() == [0]
    assert len(prov("attempts", "--module", "sim")["attempts"]) == 1


def test_a_refused_tunnel_fails_the_task_and_its_own_255_is_not_tried_again(weir, far):
    module = away(far, shell("sim", "echo ran >>trace; exit 255"))
    with sshd(forwarding=False) as ssh:
        result = weir("run", write({**module, "launcher_command": ssh}), status=1)
    assert "remote port forwarding failed" in result.stderr and lines(far / "trace") == []
    weir("run", write(module), status=1)
    assert lines(far / "trace") == ["ran"]
