"""What takes seconds to tell: a suspended runner, a late observer, and a great many steps."""

import re
import signal
from pathlib import Path

from processes import until
from workflows import STEPPER, gate, lines, noting, processes_of_runs, shell, write


def test_the_tasks_of_a_suspended_runner_can_be_stopped(weir):
    runner = weir.start("run", write(shell("m", f"echo m >>trace; {gate('m')}")))
    until(lines)
    runner.send_signal(signal.SIGSTOP)
    try:
        weir("run", "w.cfg", "--stop")
        assert processes_of_runs()[0] == {}
    finally:
        runner.send_signal(signal.SIGCONT)
    runner.finish(1)


def test_an_observer_that_comes_too_late_is_skipped(weir):
    write(
        shell("sim", f"{STEPPER} write f 3; touch sim.open", outputs={"f": "stream:s"}),
        shell("late", f"{gate('sim')}; {STEPPER} read f out", inputs={"f": "stream:s?observe=on"}),
    )
    assert "late is skipped: its stream ended" in weir("run", "w.cfg").stderr


def test_an_observer_that_has_had_a_step_may_outlast_its_writer(weir):
    script = f"{STEPPER} read f out; sleep 3; echo end >>trace"
    writer = f"STEPPER_SLOW=1 {STEPPER} write f 100"
    viewer = shell("viewer", script, inputs={"f": "stream:s"}, rejoin=True)
    weir("run", write(shell("sim", writer, outputs={"f": "stream:s"}), viewer))
    assert lines() == ["end"]


def test_waiting_steps_take_no_memory(weir):
    def peak(steps):
        sim = shell("sim", f"{STEPPER} write f {steps}", outputs={"f": "stream:s"})
        wait = shell("wait", f"echo >>trace; {gate('wait')}", depends=["sim"])
        Path("trace").write_text("")
        runner = weir.start(
            "run", write(sim, wait, noting("e", each_step="stream:s", depends=["wait"]))
        )
        until(lines)
        status = Path(f"/proc/{runner.pid}/status").read_text()
        runner.terminate()
        assert f"{steps} not started" in runner.finish(-signal.SIGTERM).stderr
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    assert peak(400_000) - peak(100_000) < 300_000 * 50
