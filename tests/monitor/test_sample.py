"""`weir mon sample`. The trees of real systems are outside the project, and their tests skip
where those are absent."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from monitoring import LUSTRE, job_entry, lustre, put, stats, values


def sample(weir, root, *flags):
    done = weir("mon", "sample", "--root", root, *flags)
    return values(json.loads(done.stdout)), done.stderr


def expected_of(root):
    """What the files say, by other means than the monitor's."""
    found = {}
    groups = dict.fromkeys(["OSS", "MDS", "MGS"], "service") | {"services": "ldlm"}
    groups |= {name: name for name in ["llite", "osc", "mdc", "obdfilter", "mdt"]}
    for path in filter(Path.is_file, root.rglob("*")):
        above, name, file = path.parts[-3:]
        if (
            above in groups
            and name != "pool"
            and file == ("md_stats" if above == "mdt" else "stats")
        ):
            for words in (line.split() for line in path.read_text().splitlines()):
                if words[2:3] != ["samples"]:
                    continue
                key = groups[above], name, ""
                counter = words[0].lower() + "_2" * ((*key, words[0]) in found)
                samples, total = ("_samples", "") if words[3] == "[bytes]" else ("", "_sum")
                found[(*key, counter + samples)] = int(words[1])
                if words[4:]:
                    found[(*key, counter + total)] = int(words[6])
        elif file == "job_stats":
            for job in yaml.safe_load(path.read_text())["job_stats"] or []:
                for counter, figures in job.items():
                    if isinstance(figures, dict) and figures["samples"]:
                        value = figures["sum" if counter.endswith("_bytes") else "samples"]
                        found["job_stats", name, str(job["job_id"]), counter] = value
        elif file == "lock_count":
            found["ldlm", name, "", "locks"] = int(path.read_text())
        elif file == "num_exports" or (above[:4] == "osd-" and re.search("(total|free)$", file)):
            found["target", name, "", file] = int(path.read_text())
    return found


@pytest.mark.parametrize("tree", ["lustre-2.10.1", "lustre-2.14-ddn145"])
def test_values_match_the_files_of_real_systems(weir, tree):
    if not LUSTRE.is_dir():
        pytest.skip(f"needs {LUSTRE}")
    found, warnings = sample(weir, LUSTRE / tree)
    expected = expected_of(LUSTRE / tree)
    assert warnings == "" and len(expected) > 250
    assert {key: found.get(key) for key in expected} == expected
    others = {key for key in found.keys() - expected.keys() if found[key]}
    assert {key for key in others if key[0] != "lnet" and key[3] != "operations"} == set()
    if tree == "lustre-2.10.1":
        numbers = (LUSTRE / tree / "proc/sys/lnet/stats").read_text().split()
        names = "sent", "received", "sent_bytes", "received_bytes"
        assert [str(found["lnet", "lnet", "", n]) for n in names] == numbers[3:5] + numbers[7:9]


ODD_IDS = {
    "": "(none)",
    '"fio:0:node 1"': "fio:0:node 1",
    "my job.1000": "my job.1000",
    "kworker/u4:1.0": "kworker/u4:1.0",
    "{a: [b": "{a: [b",
    '<&>"\\': '<&>"\\',
    "no": "no",
    "tab\t\x1b\u00e9": "tab\\x09\\x1b\\xc3\\xa9",
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_job_stats_of_any_version_parse_and_an_odd_entry_costs_only_itself(weir, ending):
    later = (
        '- job_id: "later"\n  start_time: 17.05 secs.nsecs\n  write_bytes: { samples: 3, unit: '
        "bytes, min: 1, max: 2, sum: 77, sumsq: 99999999999999999999, hist: { 4K: 1, 1M: 2 } }\n"
    )
    odd = job_entry("word", "many"), job_entry("huge", 2**64), job_entry("cut", 12)[:-80] + "\n"
    entries = [job_entry(job, 2**63 + i) for i, job in enumerate(ODD_IDS)]
    text = "job_stats:\n" + odd[0] + "".join(entries[:3]) + odd[1] + odd[2] + "".join(entries[3:])
    lustre("n", "obdfilter/f-OST0000/job_stats", (text + later).replace("\n", ending))
    found, warnings = sample(weir, "n")
    written = {key[2]: value for key, value in found.items() if key[3] == "write_bytes"}
    assert written == {job: 2**63 + i for i, job in enumerate(ODD_IDS.values())} | {"later": 77}
    assert found["job_stats", "f-OST0000", "no", "operations"] == 2
    assert warnings.count("\n") == 1 and "job_stats:4: " in warnings


def test_a_malformed_file_costs_only_its_own_metrics(weir):
    bad = [b"\xff\0junk\n", "x" * 100_000, stats(123)[:-2], stats("1e5"), stats(-1), stats(2**64)]
    for i, text in enumerate(bad):
        lustre("n", f"obdfilter/f-OST000{i}/stats", text)
    others = "fs/lustre/ldlm/namespaces/a/lock_count sys/lnet/stats stat meminfo loadavg diskstats"
    for path in [*others.split(), "7/task/7/io"]:
        put(f"n/proc/{path}", "1 two\n")
    Path("n/proc/fs/lustre/llite/f-1/stats").mkdir(parents=True)
    lustre("n", "obdfilter/f-OST0009/stats", stats(42))
    put("n/sys/kernel/debug/lustre/obdfilter/f-OST0009/stats", stats(42))
    found, warnings = sample(weir, "n")
    key = "obdfilter", "f-OST0009", ""
    assert found == {(*key, "write_bytes"): 42, (*key, "write_bytes_samples"): 7}
    assert len({line.split(os.getcwd())[1] for line in warnings.splitlines()}) == len(bad) + 8


def test_a_host_without_lustre(weir):
    root = "a [b]{c,d}"
    put(f"{root}/proc/stat", "cpu  1 2 3 100 50 4 5 6 0 0\ncpu0 1\n")
    put(f"{root}/proc/loadavg", "1.05 0.50 0.25 1/100 7\n")
    put(f"{root}/proc/meminfo", "MemTotal: 8 kB\nMemFree: 1 kB\nMemAvailable: 2 kB\n")
    disks = "sda sda1 sdaa nvme0n1 nvme0n1p1 nvme0n10 dm-0".split()
    put(f"{root}/proc/diskstats", "".join(f" 8 0 {d} 1 0 2 0 3 0 4 0 0 5 0\n" for d in disks))
    put(f"{root}/proc/net/dev", "a\nb\n lo: 1 0 0 0 0 0 0 0 1\n ib0:70 0 0 0 0 0 0 0 80 0\n")
    put(f"{root}/proc/7/task/8/io", "rchar: 1\nread_bytes: 11\nwrite_bytes: 12\n")
    put(f"{root}/proc/7/task/8/comm", "dd\n")
    put(f"{root}/proc/7/task/8/cgroup", "0::/system.slice/slurmstepd.scope/job_55/step_0\n")
    found, _ = sample(weir, root)
    assert {k[1] for k in found if k[0] == "disk"} == {"sda", "sdaa", "nvme0n1", "nvme0n10"}
    assert found["disk", "sda", "", "write_bytes"] == 2048
    assert [v for k, v in found.items() if k[0] != "disk"] == [
        21,
        1.05,
        171,
        2048,
        8192,
        70,
        80,
        11,
        12,
    ]
    assert found["process", "dd[8]", "55", "write_bytes"] == 12
    assert {k[0] for k in sample(weir, root, "--classes", "Process, io")[0]} == {"process"}
    assert sample(weir, "/", "--classes", "load")[0]["memory", "all", "", "size_bytes"] > 2**20


def test_the_formats_say_the_same(weir):
    lustre("n", "mdt/f-MDT0000/job_stats", "".join(job_entry(j, 2**64 - 1) for j in ODD_IDS))
    text = {
        name: weir("mon", "sample", "--root", "n", "--format", name).stdout
        for name in ["json", "XML", "yaml", "prometheus"]
    }
    rows = json.loads(text["json"])["metrics"]
    assert len(rows) == 4 * len(ODD_IDS)
    assert yaml.safe_load(text["yaml"])["metrics"] == rows
    elements = ElementTree.fromstring(text["XML"]).iter("metric")
    assert [{**e.attrib, "value": int(e.get("value"))} for e in elements] == rows
    lines = re.findall(
        r'^weir_job_stats_(\w+)_total.*job_id=(".*"),.* (\d+)$', text["prometheus"], re.M
    )
    assert sorted((m, json.loads(job), int(v)) for m, job, v in lines) == sorted(
        (row["metric"], row["job"], row["value"]) for row in rows
    )


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("sample --root absent", 1, "cannot read the root"),
        ("sample --root .", 1, "neither proc/ nor sys/"),
        ("sample --classes io,disk", 1, "'disk' is not a class"),
        ("sample --format csv", 2, "not a format"),
        ("sample --by job", 2, "does not take --by"),
        ("check --by job", 3, "does not take --by"),
        ("--timeout 1 check --bogus", 3, "has no flag"),
        ("check --nonsense", 3, "nonsense"),
        ("serve --export json:absent/x", 1, "cannot export"),
        ("serve --export json:.", 1, "not a plain file"),
        ("serve --export xml:tcp://localhost", 1, "not HOST:PORT"),
    ],
)
def test_misuse_is_named(weir, words, status, message):
    assert message in weir("mon", *words.split(), status=status).stderr


@pytest.mark.parametrize(
    "text, message",
    [
        ("[monitor]\nintervall = 1s", ":2: 'intervall' is not a setting here; the nearest is 'int"),
        ("[monitor]\nio = 1s\nIO = 2s", "twice"),
        ("[monitor]\nio = 0", "from 10ms"),
        ("[monitor]\njobs = slurm\njobs_command = ./absent", "cannot look up the jobs"),
        ("[monitor]\nnotices = absent/x", "cannot write notices"),
        ("[threshold]\nby = job", "[threshold NAME]"),
        ("[threshold a]\nmetric = speed", "not a metric"),
        ("[threshold a]\nby = job\nmetric = cpu", "needs by, metric, and notice or critical"),
        ("[threshold a]\nby = job\nmetric = cpu\nnotice = 2GB\ncritical = 1GB", "above critical"),
        ("[threshold a]\nby = server\nmetric = cpu\nnotice = 90%", "no such metric"),
        ("[threshold a]\nby = target\nmetric = full\ncritical = 90", "write such as 90%"),
    ],
)
def test_a_bad_setting_is_refused(weir, text, message):
    put("bad.ini", text)
    assert message in weir("mon", "serve", "--config", "bad.ini", status=1).stderr
