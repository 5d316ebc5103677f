"""What collectors, hubs and daemons say that they have used, against the kernel's own figures."""

import os
import re
import signal
from pathlib import Path

from monitoring import Center
from processes import until


def reports(text):
    found = re.findall(r"^weir: resources used: (.*)$", text, re.MULTILINE)
    return [dict(pair.split("=") for pair in line.split()) for line in found]


def test_a_stopped_collector_or_hub_reports_its_own_use(weir, monkeypatch):
    ballast = b"x" * (256 << 20)  # the peak of the process that starts them is not theirs
    with Center(weir, monkeypatch) as center:
        members = {"collector": center.collect("n1"), "hub": center.serve()}
        center.await_level(0)
        for role, member in members.items():
            status = Path(f"/proc/{member.pid}/status").read_text()
            resident = 1024 * int(re.search(r"VmRSS:\s*(\d+)", status)[1])
            waits = int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])
            faults = int(Path(f"/proc/{member.pid}/stat").read_text().rpartition(")")[2].split()[7])
            member.terminate()
            member.wait_for("involuntary_switches")
            _, ending, final = os.wait4(member.pid, 0)
            member.returncode = os.waitstatus_to_exitcode(ending)
            (used,) = reports(member.finish(-signal.SIGTERM).stderr)
            assert (used["role"], int(used["pid"])) == (role, member.pid)
            assert resident / 2 < int(used["peak_bytes"]) < len(ballast)
            assert faults <= int(used["minor_faults"]) <= final.ru_minflt
            assert waits <= int(used["voluntary_switches"]) <= final.ru_nvcsw
            assert int(used["major_faults"]) <= final.ru_majflt
            assert int(used["involuntary_switches"]) <= final.ru_nivcsw
            seconds = float(used["user_seconds"]) + float(used["system_seconds"])
            assert 0 < seconds <= final.ru_utime + final.ru_stime + 0.001


def test_all_report_at_the_end_of_the_session_and_daemons_in_their_logs(weir, monkeypatch):
    with Center(weir, monkeypatch) as center:
        members = center.collect("n1"), center.serve()
        assert "resources used" not in center("serve", status=1).stderr
        for member in members:
            center.members.remove(member)
    roles = [used["role"] for member in members for used in reports(member.finish().stderr)]
    assert roles == ["collector", "hub"]
    until(lambda: not list(Path("state").rglob("*.contact")))
    logs = [reports(log.read_text()) for log in Path("state").rglob("*.log")]
    assert [[used["role"] for used in log] for log in logs] == [["daemon"]] * 4


def test_a_tree_for_one_command_says_nothing(weir, monkeypatch):
    monkeypatch.setenv("WEIR_TREE_STATE", str(Path("state").resolve()))
    done = weir("tree", "exec", "--local", "5", "--fanout", "2", "--", "true")
    assert (done.stdout, done.stderr) == ("", "")
    assert not list(Path("state").rglob("*.log"))
