"""The editor's files, runs and their records, analyses, machines and the monitor."""

import copy
import json
import os
import random
import sys
from pathlib import Path

import pytest
from api import await_state, calling, cube, serving, write_on_request
from interpreter import python_with_weir
from monitoring import Center, lustre
from processes import BUILD, require, until
from sshd import sshd
from workflows import gate, open_gate, shell, sim, write

TYPED = """\ufeff# A heading

cores : 0x2;   // as hexadecimal
future = { big = 9007199254740993L; ratio = 2.0; mixed = [1, 2.50,]; empty = () }
modules = (
  # the first
  { name = "a"; command = ["true", "x"
    "y", "\\x41\\d"] },  # after it
  /* the second */
  { name = "b"
    command = ("true") # no semicolon
  } // last
);
# The end
"""


@pytest.fixture
def api():
    with serving() as client:
        yield client


def edited(api, text, settings):
    return api.post("workflow/check", path="w.cfg", text=text, settings=settings)


def as_a_browser_has_it(settings):
    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.loads(json.dumps(settings), parse_int=number, parse_float=number)


@pytest.mark.parametrize("text", [TYPED, TYPED.replace("\n", "\r\n")], ids=["LF", "CRLF"])
def test_an_edit_changes_only_what_differs(api, text):
    Path("w.cfg").write_bytes(text.encode())
    document = api.get("workflow", path="w.cfg")
    settings = as_a_browser_has_it(document["settings"])
    assert settings["modules"][0]["command"] == ["true", "xy", "A\\d"]
    assert [(p["line"], p["setting"]) for p in document["problems"]] == [(4, "future")]
    assert edited(api, text, settings)["text"] == text

    settings["future"]["ratio"] = 3
    settings["modules"][0]["name"] = 'c"'
    assert edited(api, text, settings)["text"] == text.replace("2.0;", "3.0;").replace(
        '"a"', '"c\\""'
    )
    del settings["cores"], settings["future"]
    settings["modules"][0]["name"] = "a"
    settings["modules"].reverse()
    result = edited(api, text, settings)
    assert [module["name"] for module in result["plan"]["modules"]] == ["b", "a"]
    comments = (
        "A heading",
        "the second",
        "no semicolon",
        "// last",
        "the first",
        "after it",
        "The end",
    )
    places = [result["text"].index(comment) for comment in comments]
    assert places == sorted(places)


def mutate(chance, value):
    fresh = chance.choice([1, -2.5, 2**40, True, 'a"\\\n#', [], {}, [1, "b"], {"k": [{"m": 1}]}])
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    key, move = chance.choice(keys or [None]), chance.randrange(8)
    if key is not None and isinstance(value[key], (dict, list)) and move > 3:
        mutate(chance, value[key])
    elif key is not None and move == 0:
        del value[key]
    elif key is not None and move == 1:
        value[key] = fresh
    elif isinstance(value, list):
        value.insert(
            chance.randint(0, len(value)), value.pop(key) if value and move == 2 else fresh
        )
    elif key is not None and move == 2:
        value[key] = value.pop(key)
    else:
        value[f"k{chance.randrange(99)}"] = fresh


def test_random_edits_read_back_as_they_were_sent(api):
    chance = random.Random(1)
    for start in [TYPED] * 20 + ["", "# only this", "a=1 b=(1,2)#c"] * 3:
        document = api.post("workflow/check", path="w.cfg", text=start)
        for _ in range(8):
            settings = copy.deepcopy(document["settings"])
            for _ in range(3):
                mutate(chance, settings)
            document = edited(api, document["text"], settings)
            assert json.dumps(as_a_browser_has_it(document["settings"])) == json.dumps(
                as_a_browser_has_it(settings)
            ), document["text"]
            assert not [p for p in document["problems"] if "syntax" in p["text"]], document["text"]


def test_saving_loses_no_other_edit(api):
    settings = {"modules": [{"name": "a", "command": ["true"]}]}
    first = api.send("PUT", "workflow", path="w.cfg", text="", settings=settings, version=None)
    assert Path("w.cfg").read_text() == 'modules = (\n  { name = "a"; command = ["true"]; }\n);\n'
    assert "there already" in api.refusal(409, "workflow", "PUT", path="w.cfg", text="")
    Path("w.cfg").chmod(0o640)
    broken = api.send("PUT", "workflow", path="w.cfg", text="a = (\n", version=first["version"])
    assert broken["settings"] is None and broken["problems"][0]["line"] == 1
    assert "has changed" in api.refusal(
        409, "workflow", "PUT", path="w.cfg", text="", version=first["version"]
    )
    assert Path("w.cfg").read_text() == "a = (\n" and Path("w.cfg").stat().st_mode & 0o777 == 0o640
    assert "w.cfg:1" in api.refusal(400, "launch", "POST", path="w.cfg")
    api.refusal(400, "workflow/check", "POST", path="w.cfg", text="", settings={"a b": 1})
    assert [row["path"] for row in api.get("workflows")["workflows"]] == ["w.cfg"]


@pytest.mark.parametrize("by_ssh", [False, True], ids=["local", "ssh"])
def test_a_run_outlives_the_server_and_is_stopped_and_resumed(by_ssh):
    Path("my $runs").mkdir()
    path = write(
        shell("wait", f"echo begun$HDF5_USE_FILE_LOCKING; {gate('go')}"), path="my $runs/w.cfg"
    )

    def launch_and_stop(ssh):
        with serving() as api:
            machine = (
                ssh and api.post("machines", name="m", host="node", ssh=list(map(str, ssh)))["id"]
            )
            run = api.post("launch", path=path, machine=machine)["run"]
        with serving() as api:
            assert run == "my $runs/weir-runs/w.1"
            (attempt,) = until(lambda: api.get("attempts", run=run)["attempts"])
            next(event for event in api.events(file=attempt["log"]) if event["size"])
            assert api.raw("file", path=attempt["log"]) == b"begun\n"
            assert [(r["state"], r["workflow"]) for r in api.get("runs")["runs"]] == [
                ("running", path)
            ]
            assert "still going" in api.refusal(409, "launch", "POST", path=path)
            api.post("stop", run=run)
            assert await_state(api, run, "stopped")["modules"][0]["state"] == "stopped"
            open_gate("my $runs/go")
            assert api.post("launch", path=path, resume=True, machine=machine)["run"] == run
            await_state(api, run, "done")
            assert [a["state"] for a in api.get("attempts", run=run)["attempts"]] == [
                "done",
                "stopped",
            ]

    try:
        if by_ssh:
            with sshd() as ssh:
                launch_and_stop(ssh)
        else:
            launch_and_stop(None)
    finally:
        open_gate("my $runs/go")


def simulate(weir, folder):
    Path(folder).mkdir(exist_ok=True)
    writer = [*python_with_weir(), *calling(write_on_request, "fields")]
    plot = [str(weir.path), "plot", "run.weir", "T", "--step", "{step}", "-o", "T{step}.png"]
    sim = {"name": "sim", "command": ["sh", "-c", 'seq 2 | "$@"', "sh", *writer]}
    sim["outputs"] = {"fields": "stream:live?readers=0, run.weir"}
    draw = {"name": "plot", "command": plot, "each_step": "run.weir", "outputs": ["T{step}.png"]}
    weir("run", write(sim, draw, path=f"{folder}/w.cfg"))
    return f"{folder}/weir-runs/w.1"


def test_a_runs_results_their_lineage_and_an_analysis_of_them(api, weir):
    run, other = simulate(weir, "a"), simulate(weir, "b")
    record = api.get("run", run=run)
    assert sorted(row["id"] for row in record["datasets"]) == ["a/run.weir", "stream:a/live"]
    assert sorted((f["path"], f["type"]) for f in record["files"]) == [
        ("a/T0.png", "image"),
        ("a/T1.png", "image"),
    ]
    assert api.get("variables", data="stream:a/live")["state"] == "gone"
    series = api.get("series", data="stream:a/live", var="T")
    assert (series["source"], series["max"]) == ("provenance", [cube(k)[0].max() for k in (0, 1)])
    assert api.get("series", data="stream:a/live", var="T", steps=":1")["step"] == [0]

    code = "import sys; open(sys.argv[1], 'w').write(repr(sys.argv[2:]))"
    inputs = [{"name": "d", "type": "data"}, {"name": "t", "type": "text"}]
    inputs += [{"name": "n", "type": "integer", "default": 3, "min": 1}]
    script = api.post(
        "scripts",
        name="echo it",
        command=[sys.executable, "-c", code, "{out}", "{d}", "{t}", "-n={n}"],
        inputs=inputs,
        outputs=[{"name": "out", "type": "text", "file": "out, 1.txt"}],
    )["id"]
    text = "$(touch x); '{run}' {{iteration:02}} {n}\n"
    given = {"d": "a/run.weir", "t": text}
    assert "at least 1" in api.refusal(
        400, "analyses", "POST", script=script, inputs={**given, "n": 0}
    )
    api.refusal(403, "analyses", "POST", script=script, inputs={**given, "d": "../x"})
    first = api.post("analyses", script=script, inputs=given)
    again = api.post("analyses", repeat=first["id"], run=other)
    for analysis, data in (first, "a/run.weir"), (again, "b/run.weir"):
        await_state(api, analysis["run"], "done")
        assert api.raw("file", path=analysis["outputs"][0]["path"]).decode() == repr(
            [data, text, "-n=3"]
        )

    def tasks(client, **query):
        nodes = client.get("lineage", **query)["nodes"]
        return sorted((node["label"], node["run"]) for node in nodes if node["kind"] == "attempt")

    assert tasks(api, path="a/T1.png") == [("plot[step=1]", run), ("sim", run)]
    assert tasks(api, path=first["outputs"][0]["path"]) == [("echo_it", first["run"]), ("sim", run)]
    assert ("echo_it", first["run"]) in tasks(api, data="a/run.weir", direction="down")

    guest = api.using(api.post("collaborators", name="g", role="read", runs=[run])["token"])
    assert [row["id"] for row in guest.get("runs")["runs"]] == [run]
    assert guest.raw("file", path="a/T1.png").startswith(b"\x89PNG")
    assert guest.get("variables", data="a/run.weir")["steps"] == 2
    assert {maker for _, maker in tasks(guest, data="a/run.weir", direction="down")} == {run}
    guest.refusal(403, "file", path="b/T1.png")
    guest.refusal(403, "attempts", run=other)
    simulate(weir, "a")
    guest.refusal(403, "variables", data="a/run.weir")
    assert all(row["replaced"] for row in api.get("run", run=run)["datasets"])


def test_the_latest_run_is_not_compared_with_the_others_for_each_data_set(api, weir):
    def run_and_count_reads(number, count):
        def reads():
            return int(Path(f"/proc/{api.pid}/io").read_text().split("syscr:")[1].split()[0])

        names = [f"{index}.nc" for index in range(count)]
        weir("run", write(shell("m", f"touch {' '.join(names)}", outputs=names)))
        before = reads()
        assert replaced(number) == [False] * count
        return reads() - before

    def replaced(number):
        return [row["replaced"] for row in api.get("run", run=f"weir-runs/w.{number}")["datasets"]]

    run_and_count_reads(1, 1)
    assert run_and_count_reads(2, 40) < 5 * run_and_count_reads(3, 1)
    assert replaced(2) == [True] + [False] * 39


def test_a_writer_that_gave_no_step_is_not_credited_with_what_was_there(api, weir):
    def replaced(number):
        (row,) = api.get("run", run=f"weir-runs/w.{number}")["datasets"]
        return row["replaced"]

    for steps in "0", "0":
        weir("run", write(sim(steps, "a.weir?mode=append")))
    assert [replaced(1), replaced(2)] == [False, False]
    for steps in "2", "0":
        weir("run", write(sim(steps, "a.weir?mode=append")))
    assert [replaced(number) for number in (1, 3, 4)] == [True, False, True]


def test_a_script_takes_a_range_and_makes_many_images(api):
    loop = 'for n in $(seq $(echo "$0" | tr : " ")); do touch "$1$n.png"; done'
    script = {"name": "frames", "command": ["sh", "-c", loop, "{r}", "{out}"]}
    script["inputs"] = [{"name": "r", "type": "range", "max": 9}]
    output = {"name": "out", "type": "images"}
    assert "a *" in api.refusal(400, "scripts", "POST", **script, outputs=[output | {"file": "f"}])
    made = api.post("scripts", **script, outputs=[output | {"file": "f-*.png"}])["id"]
    for wrong in "3", "4:2", "1:2:3", "1: 2", 3, "1:10":
        cause = api.refusal(400, "analyses", "POST", script=made, inputs={"r": wrong})
        assert ("at most 9" if wrong == "1:10" else "FIRST:LAST") in cause
    record = await_state(api, api.post("analyses", script=made, inputs={"r": "2:4"})["run"], "done")
    assert [(row["path"], row["type"]) for row in record["files"]] == [
        (f"analyses/frames.1/f-{n}.png", "image") for n in (2, 3, 4)
    ]


def test_modmaker(api):
    require((BUILD / "lib/weir/iel-driver").exists(), "MPI")
    Path("bad.c").write_text("int main(void) { return nothing; }\n")
    Path("good.c").write_text("int main(void) { return 0; }\n")
    assert "nothing" in api.refusal(400, "modmaker", "POST", path="bad.c")
    module = api.post("modmaker", path="good.c", name="made")["module"]
    assert edited(api, "", {"modules": [module]})["problems"] == []


def test_the_queue_of_a_simulated_slurm(monkeypatch):
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    for name, script in (
        ("squeue", "echo '7|u|p|RUNNING|0:01|1:00|2|n[1-2]|a|b'"),
        ("sinfo", "echo down >&2; exit 1"),
    ):
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    with serving() as api:
        queue = api.get("queue")
    assert (queue["jobs"][0]["name"], queue["jobs"][0]["reason"]) == ("a|b", "n[1-2]")
    assert not queue["available"] and queue["error"] == "sinfo exited with 1: down"


def test_the_monitors_metrics_and_alerts(api, weir, monkeypatch):
    absent = api.get("monitor")
    assert "--session" in absent["error"] and absent["truncated"] is False
    with Center(weir, monkeypatch) as center, serving() as api:
        lustre("oss1", "ldlm/namespaces/f/lock_count", 50)
        center.collect("oss1")
        center.serve("[threshold many]\nby = host\nmetric = locks\nnotice = 10")
        found = until(lambda: (answer := api.get("monitor")).get("level") == "NOTICE" and answer)
    assert "many" in found["alerts"][0]
    assert 50 in [row["value"] for row in found["metrics"] if row["metric"] == "locks"]
