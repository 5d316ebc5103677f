"""The monitor on real daemons. The nodes' files, and the schedulers, are simulated."""

import json
import re
import shutil
import signal
import socket
import urllib.request
from pathlib import Path

import pytest
from monitoring import Center, Traffic, job_entry, lustre, put, stats, values
from processes import BUILD, PATIENCE, run, until

LOCKS = "ldlm/namespaces/f/lock_count"
SLURM = "jobs = slurm\njobs_command = cat jobs\njobs_interval = 50ms\n"


@pytest.fixture
def center(weir, monkeypatch):
    with Center(weir, monkeypatch) as center:
        yield center


def load(*name):
    return run(BUILD / "tests/monitor_load", *name).stdout.split()


def notices():
    return [line.split()[1] for line in Path("notices").read_text().splitlines()]


def set_locks(center, count):
    """Also a barrier: the node's files have been read, and judged, since the last one."""
    lustre("oss1", LOCKS, count)
    until(lambda: values(center.status()).get(("host", "oss1", "", "locks")) == count)


def test_a_heavy_job_is_named_raises_critical_and_clears(center):
    def write(count):
        jobs = job_entry("41.n1", count // 2) + job_entry('"41.n2"', count // 2)
        lustre("oss1", "obdfilter/f-OST0000/job_stats", jobs + job_entry(40, count // 10_000))
        lustre("oss1", "obdfilter/f-OST0000/stats", stats(count))

    put("jobs", "40|bo|(null)|n3\n41|al|fusion|n[1-2]\n")
    traffic = Traffic(write)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind("syslog")
        syslog.settimeout(PATIENCE)
        assert "no hub" in center.await_level(3) and load("f")[0] == "WEIR_NOT_FOUND"
        center.serve(
            f"{SLURM}notices = notices\nsyslog = syslog\n"
            "[Threshold busy]\nby = Server\nname = oss*\nmetric = write_bytes\ncritical = 1 MB\n"
            "[threshold other]\nby = server\nname = mds*\nmetric = write_bytes\nnotice = 1\n"
        )
        assert "no collector" in center.await_level(3)
        center.collect("n1", "compute")
        center.collect("oss1")
        center.await_level(0)
        with traffic:
            until(lambda: re.search(r"PROJECT *\n  41 .* al +fusion\n  40 ", center("top").stdout))
            behind = r"WEIR CRITICAL - busy: server oss1 .* from job 41 \(al, fusion\).* \| coll"
            until(lambda: (c := center.check())[0] == 2 and re.match(behind, c[1]))
            until(lambda: re.search(r"oss1 .* 41 \(al\) +CRITICAL", center("status").stdout))
            until(lambda: "\n  41 " in center("top", "--by", "server", "--name", "oss1").stdout)
            until(lambda: float(load("f")[2]) > 1e6)
            owners = [("user", "al"), ("project", "fusion"), ("system", "storage"), ("user", "bo")]
            found = center.await_values(*((*owner, "", "write_bytes") for owner in owners))
            assert found["user", "al", "", "write_bytes"] == found["job", "41", "", "write_bytes"]
        assert center.await_level(0).startswith("WEIR OK - ")
        assert re.match(rb"<26>weir-mon\[\d+\]: CRITICAL busy: ", syslog.recv(999))
        assert re.match(rb"<30>.*: OK busy: server oss1 has cleared", syslog.recv(999))
        until(lambda: notices()[:2] == ["CRITICAL", "OK"])
    assert load("g")[0] == "WEIR_NOT_FOUND"


APSTAT = """Application detail
Ap[0]: apid 900, pagg 0x1, resId 5, user al,
       gid 100, account fusion, time 0, normal
  Batch System ID = 41.sdb
  Cmd[0]: lsms -n 2, 1024MB, XT, nodes 2
  Placement list entries: 2
  Placement list: 7,19-20
Ap[1]: apid 901, pagg 0x2, resId 6, user bo,
       gid 100, account fusion, time 0, normal
    PE 0, cmd 0, nid 21, CPU map 0x1
    PE 1, cmd 0, nid 21, CPU map 0x2
"""


def test_clients_are_summed_in_the_tree_and_name_the_jobs_behind_a_server(center):
    def write(count):
        for host, target in ("nid00020", 0), ("nid00021", 1):
            lustre(host, "llite/my-fs-ffff01/stats", stats(count))
            lustre(host, f"osc/my-fs-OST000{target}-osc-ffff01/stats", stats(count))

    put("jobs", APSTAT)
    center.serve("jobs = alps\njobs_command = cat jobs")
    with Traffic(write):
        for leaf in 0, 1:
            lustre(f"oss{leaf}", f"obdfilter/my-fs-OST000{leaf}/stats", stats(0))
            center.collect(f"oss{leaf}")
            center.collect(f"nid0002{leaf}", "compute", leaf)
        shares = [("oss0", "41.sdb"), ("oss1", "901")]
        found = center.await_values(*(("server", *share, "write_bytes") for share in shares))
    assert {key[1:3] for key in found if key[0] == "server" and key[2]} == set(shares)
    written = {key[:2]: v for key, v in found.items() if key[2:] == ("", "write_bytes")}
    both = written.get(("host", "nid00020"), 0) + written.get(("host", "nid00021"), 0)
    for whole in ("system", "compute"), ("filesystem", "my-fs"), ("project", "fusion"):
        assert written.get(whole, 0) == pytest.approx(both)
    assert written.get(("user", "bo"), 0) == written["host", "nid00021"]
    assert found["system", "compute", "", "hosts"] == 2


def test_requests_routers_space_and_health_are_summed(center):
    def write(count):
        requests = f"req_waittime {count} samples [usec] 1 9 {count * 500}\n"
        lustre("oss1", "ost/OSS/ost_io/stats", requests)
        lustre("oss1", "ldlm/services/ldlm_cbd/stats", requests)
        lustre("oss1", "mdt/f-MDT0000/md_stats", f"open {count} samples [reqs]\n")
        put("router/proc/sys/lnet/stats", f"0 0 0 0 0 0 {count} 0 0 {count * 3} 0\n")

    for target, free in ("f-OST0000", 100), ("f-OST0001", 400):
        lustre("oss1", f"osd-zfs/{target}/kbytestotal", 1000)
        lustre("oss1", f"osd-zfs/{target}/kbytesfree", free)
    lustre("oss1", "obdfilter/f-OST0000/num_exports", 7)
    lustre("oss1", "health_check", "NOT HEALTHY")
    server, system = ("server", "oss1", ""), ("system", "compute", "")
    rates = (*server, "rpcs"), (*system, "lnet_dropped"), ("host", "oss1", "", "lock_rpcs")
    with Traffic(write):
        center.collect("oss1")
        center.collect("router", "compute")
        center.serve()
        found = center.await_values(*rates, ("filesystem", "f", "", "operations"))
    assert found[(*server, "rpc_wait")] == pytest.approx(found[rates[0]] * 500e-6)
    assert found[(*system, "lnet_routed_bytes")] == pytest.approx(3 * found[rates[1]])
    assert found["filesystem", "f", "", "full"] == 0.75
    assert found["target", "f-OST0000", "", "full"] == 0.9
    assert found["target", "f-OST0000", "", "exports"] == 7
    assert found["system", "storage", "", "unhealthy"] == 1


def test_levels_have_hysteresis_and_resets_give_no_false_rates(center):
    lustre("oss1", LOCKS, 0)
    lustre("oss1", "obdfilter/f-OST0000/stats", stats(10**12))
    center.collect("oss1")
    center.serve(
        "notices = notices\n[threshold any]\nby = server\nmetric = write_bytes\nnotice = 1\n"
        "[threshold l]\nby = host\nmetric = locks\nnotice = 100\ncritical = 200\nhysteresis = 20%"
    )
    for count, level in (99, 0), (100, 1), (81, 1), (200, 2), (161, 2), (159, 1), (79, 0), (90, 0):
        set_locks(center, count)
        assert center.check()[0] == level

    lustre("oss1", "obdfilter/f-OST0000/stats", stats(10**9))
    lustre("oss1", "obdfilter/f-OST0001/stats", stats(10**12))
    key = "target", "f-OST0001", "", "write_bytes"
    until(lambda: key in values(center.status()))
    shutil.rmtree("oss1/proc/fs/lustre/obdfilter/f-OST0001")
    until(lambda: key not in values(center.status()))
    lustre("oss1", "obdfilter/f-OST0001/stats", stats(10**13))
    until(lambda: key in values(center.status()))
    assert notices() == ["NOTICE", "CRITICAL", "NOTICE", "OK"]


def test_queries_settings_and_losses(center):
    lustre("oss1", LOCKS, 5)
    lustre("n1", LOCKS, 6)
    server, client = center.collect("oss1"), center.collect("n1", "compute")
    center.collect(socket.gethostname().split(".")[0], "compute", 1, root="/")
    answer = json.loads(center("query", "oss1,n[1]", "--timeout", "100").stdout)["metrics"]
    assert [(row["host"], row["value"]) for row in answer] == [("n1", 6), ("oss1", 5)]
    assert "no answer from n9" in center("query", "n9", "--timeout", "0.2", status=1).stderr

    hub = center.serve()
    assert "has a hub already" in center("serve", status=1).stderr
    until(lambda: 0 < float(load()[3]) <= 1)
    key = "host", "oss1", "", "locks"
    center.await_values(key)
    assert "nearest is 'lock'" in center("set", "io=off", "lok=1s", status=1).stderr
    center("set", "lock=off", "meta=2m")
    assert "io=0.03s meta=120s" in center.status()["settings"]
    until(lambda: key not in values(center.status()))
    center("set", "lock=on")
    center.await_values(key)

    client.kill()
    client.wait()
    assert "WEIR WARNING - collectors missing: 1" in center.await_level(1)
    center.collect("n1", "compute")
    center.await_level(0)
    server.send_signal(signal.SIGSTOP)
    center("set", "stale=50ms")
    assert "stale" in center.await_level(3)
    server.send_signal(signal.SIGCONT)
    hub.kill()
    hub.wait()
    until(lambda: "no hub" in center.check()[1])
    center.serve()
    center.await_values(key)


def test_a_check_can_read_the_exported_file(center, weir):
    def check(name, status):
        return weir("mon", "check", name, status=status).stdout

    lustre("oss1", LOCKS, 300)
    center.collect("oss1")
    threshold = "[threshold l]\nby = host\nmetric = locks\ncritical = 200"
    center.serve(threshold, "--export=json:latest")
    until(lambda: Path("latest").exists() and "CRITICAL" in Path("latest").read_text())
    assert check("latest", 2).partition("age=")[0] == center.check()[1].partition("age=")[0]
    assert center("top", "--times=3", "--interval=10ms").stdout.count("1 collector") == 3

    document = json.loads(Path("latest").read_text())
    for change, status, words in [
        ({"level": "NOTICE"}, 1, "WEIR WARNING"),
        ({"level": "OK", "alerts": ""}, 0, "no threshold"),
        ({"time": document["time"] - 1e6}, 3, "stale"),
        ({"time": document["time"] + 1e6}, 3, "ahead of this host's clock"),
        ({"version": 2}, 3, "later Weir"),
        ({"level": None}, 3, "not what a hub's"),
    ]:
        Path("changed").write_text(json.dumps(document | change))
        assert words in check("changed", status)
    assert "No such file" in check("absent", 3)


def test_exports_go_on_past_a_stalled_receiver(center):
    for i in range(150):
        lustre("oss1", f"obdfilter/{'f' * 200}-OST{i:04}/stats", stats(0))
    center.collect("oss1")
    with socket.create_server(("127.0.0.1", 0)) as live, socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.bind(("127.0.0.1", 0))
        stalled.listen()
        places = [f"--export=json:tcp://127.0.0.1:{s.getsockname()[1]}" for s in (live, stalled)]
        hub = center.serve("", *places, "--export=json:latest", "--prometheus=0")
        center("set", "interval=10ms")
        hub.wait_for(f"{stalled.getsockname()[1]} is not keeping up")
        set_locks(center, 17)
        key = "host", "oss1", "", "locks"
        until(lambda: values(json.loads(Path("latest").read_text())).get(key) == 17)
        url = re.search(r"http://127\.0\.0\.1:\d+/metrics", hub.said.decode())[0]
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        until(lambda: b'\nweir_host_locks{name="oss1"} 17\n' in fetch(url).read())
        live.settimeout(PATIENCE)
        live.accept()[0].close()
        with live.accept()[0] as again, again.makefile() as lines:
            assert any(values(json.loads(line)).get(key) == 17 for line in lines)


def test_set_waits_for_the_hub_and_switches_take_any_of_their_words(center, weir):
    lustre("oss1", LOCKS, 5)
    center.collect("oss1")
    early = weir.start("mon", "set", "rpc=no")
    early.wait_for("waiting for a hub")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stray:
        stray.bind("No")
        center.serve("syslog = No\n[threshold l]\nby = host\nmetric = locks\nnotice = 1")
        early.finish()
        center.await_level(1)
        set_locks(center, 6)
        assert "rpc=off" in center.status()["settings"]
        with pytest.raises(BlockingIOError):
            stray.recv(99, socket.MSG_DONTWAIT)
