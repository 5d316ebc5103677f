"""Writes workflow files from Python values, and looks at their runs."""

import contextlib
import os
import signal
from pathlib import Path

from processes import BUILD, until

STEPPER = str(BUILD / "tests/flow_stepper")


def libconfig(value):
    if isinstance(value, dict):
        return "{ " + "".join(f"{key} = {libconfig(one)}; " for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "(" + ", ".join(map(libconfig, value)) + ")"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
    return str(value).lower()


def write(*modules, path="w.cfg", **settings):
    """The module at position N is on line N + 2, and the settings follow, one a line."""
    lines = ["modules = (", ",\n".join(map(libconfig, modules)), ");"]
    lines += [f"{key} = {libconfig(value)};" for key, value in settings.items()]
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def shell(name, script, **settings):
    return {"name": name, "command": ["sh", "-c", script], **settings}


def noting(name, text=None, **settings):
    """A module that adds a line to the file `trace`."""
    return shell(name, f"echo {text or name} >>trace", **settings)


def sim(steps, to, *hold, **settings):
    command = [STEPPER, "write", "fields", steps, *hold]
    return {"name": "sim", "command": command, "outputs": {"fields": to}, **settings}


def reader(name, source, **settings):
    command = [STEPPER, "read", "in", name]
    return {"name": name, "command": command, "inputs": {"in": source}, **settings}


def series(*values):
    return [f"{step} {value}" for step, value in enumerate(values)]


def gate(name):
    """A command that waits until open_gate(name)."""
    return f"until [ -e {name}.open ]; do sleep 0.01; done"


def open_gate(name):
    Path(f"{name}.open").touch()


def lines(path="trace"):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def processes_of_runs():
    """The tasks and the shepherds of the runs below this folder, each by process id."""
    runs = os.fsencode(Path.cwd() / "weir-runs")
    tasks, shepherds = {}, {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0].endswith(b"/shepherd") and words[1].startswith(runs):
                shepherds[int(process.name)] = words
            elif b"WEIR_RUN=" + runs in (process / "environ").read_bytes():
                tasks[int(process.name)] = words
    return tasks, shepherds


def kill(*pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def kill_and_resume(weir, runner):
    """Gives the runner that takes over w.cfg's first run, once that can be reached."""
    contact = Path("weir-runs/w.1/contact")
    before = contact.read_text()
    runner.kill()
    runner.wait()
    resumed = weir.start("run", "w.cfg", "--resume")
    until(lambda: contact.exists() and contact.read_text() != before)
    return resumed
