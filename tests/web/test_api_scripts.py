"""Scripts that are kept as source, run on a machine, and shared."""

from pathlib import Path

import pytest
from api import HOSTILE, await_state, serving
from processes import until
from sshd import sshd
from workflows import shell, write

JOIN = {
    "name": "join",
    "command": ["sh", "{source}", "{out}", "{a}", "{b}"],
    "source": {"file": "join, {run}.sh", "text": 'cat "$2" "$3" >"$1"; echo joined\n'},
    "inputs": [{"name": "a", "type": "file"}, {"name": "b", "type": "file"}],
    "outputs": [{"name": "out", "type": "text", "file": "out.txt"}],
}


@pytest.fixture
def api():
    with serving() as client:
        yield client


def analyse(api, **body):
    """Gives the analysis once it is done, with the path of its first output."""
    analysis = api.post("analyses", **body)
    assert api.get(f"analyses/{analysis['id']}") == analysis
    await_state(api, analysis["run"], "done")
    return analysis | {"out": analysis["outputs"][0]["path"]}


def test_each_analysis_runs_and_keeps_the_source_of_its_time(api):
    text = f"#!/bin/sh\ncat >\"$1\" <<'END'\n{HOSTILE} {{out}} {{run}} é\nEND\n"
    script = {"name": "say", "command": ["{source}", "{out}"], "outputs": JOIN["outputs"]}
    made = api.post("scripts", **script, source={"file": "say", "text": text})["id"]
    first = analyse(api, script=made)
    api.send("PUT", f"scripts/{made}", source={"file": "say", "text": text.replace("é", "2")})
    second = analyse(api, repeat=first["id"])
    for analysis, end in (first, "é"), (second, "2"):
        assert (
            api.raw("file", path=analysis["out"]).decode() == f"{HOSTILE} {{out}} {{run}} {end}\n"
        )
    assert Path("analyses/say.1/say").read_text() == text
    nodes = api.get("lineage", path=first["out"])["nodes"]
    assert "analyses/say.1/say" in [node.get("path") for node in nodes]


def test_a_mark_in_a_name_is_not_taken_for_an_option(api):
    given = {"file": "a?n=1, b.txt", "stream": "stream:c,d", "pool": "pool:/p/e?f@g&h"}
    Path(given["file"]).touch()
    made = api.post(
        "scripts",
        name="say",
        command=["sh", "-c", 'printf "%s|" "$@" >"$0"', "{out}", "{file}", "{stream}", "{pool}"],
        inputs=[{"name": name, "type": "data"} for name in given],
        outputs=[{"name": "out", "type": "text", "file": "o?n=2.txt"}],
    )["id"]
    out = analyse(api, script=made, inputs=given)["out"]
    assert {node.get("path") for node in api.get("lineage", path=out)["nodes"]} == {
        None,
        out,
        given["file"],
    }
    assert Path(out).read_text() == r"a?n=1, b.txt|stream:c\,d|pool:/p/e\?f?directory=g\&h|"


def test_a_source_that_could_not_run_or_would_land_elsewhere_is_refused(api):
    def cause(status=400, **changes):
        return api.refusal(status, "scripts", "POST", **JOIN | changes)

    for file in "../x.sh", "/x.sh", ".x", "join.cfg", "weir-runs", "*.sh", "x" * 256:
        assert "plain name" in cause(source={"file": file, "text": ""})
    assert "output 1" in cause(source={"file": "out.txt", "text": ""})
    assert "output 1" in cause(outputs=[{"name": "out", "type": "images", "file": "join*"}])
    assert "'text' must be" in cause(source={"file": "x.sh"})
    assert "has no source" in cause(source=None)
    assert "must use the source" in cause(command=["true"])
    assert "named 'source'" in cause(inputs=[{"name": "source", "type": "text"}])
    assert "type must be one of" in cause(inputs=[{"name": "a", "type": "Number"}])
    assert "256" in cause(413, source={"file": "x.sh", "text": "#" * (256 << 10)})
    assert api.get("scripts")["scripts"] == []


def test_a_script_runs_on_a_machine_that_has_the_folder_elsewhere(weir):
    Path("site").mkdir()
    Path("there").symlink_to("site")
    source = {"file": "where.sh", "text": 'echo $SSH_CONNECTION >"$1"'}
    with sshd() as ssh, serving("site") as api:
        folder = str(Path("there").absolute())
        machine = api.post("machines", name="m", host="node", ssh=ssh, folder=folder)["id"]
        where = {"command": ["sh", "{source}", "{out}"], "source": source, "inputs": []}
        script = api.post("scripts", **JOIN | where)["id"]
        assert "machines" in api.refusal(404, "analyses", "POST", script=script, machine="gone")
        assert list(Path("site/analyses").iterdir()) == []
        far = analyse(api, script=script, machine=machine)
        assert api.get(f"analyses/{far['id']}")["machine"] == machine
        assert api.raw("file", path=far["out"]).startswith(b"127.0.0.1 ")
        log = api.get("run", run=far["run"])["log"]
        until(lambda: b"ended with status 0" in api.raw("file", path=log))
    Path("site").rename("moved")
    Path("moved", far["out"]).unlink()
    weir("run", "moved/analyses/join.1/join.cfg")
    assert Path("moved", far["out"]).exists()


def test_a_shared_script_brings_its_results_for_what_a_token_covers(api, weir):
    def simulate(folder, text):
        Path(folder).mkdir(exist_ok=True)
        module = shell("sim", f"echo {text} >n.txt") | {"outputs": ["n.txt"]}
        weir("run", write(module, path=f"{folder}/w.cfg"))

    def invite(*runs):
        return api.using(api.post("collaborators", name="g", role="note", runs=runs)["token"])

    def seen(client):
        return [analysis["id"] for analysis in client.get("analyses")["analyses"]]

    def join(a, b):
        return analyse(api, script=script, inputs={"a": a, "b": b})

    simulate("a", 1)
    simulate("b", 2)
    script = api.post("scripts", **JOIN)["id"]
    private = api.post("scripts", **JOIN)["id"]
    own, mixed = join("a/n.txt", "./a/n.txt"), join("a/n.txt", "b/n.txt")
    chained = join(own["out"], "a/n.txt")
    unshared = analyse(api, script=private, inputs=own["inputs"])
    simulate("a", 3)
    later = join("a/n.txt", "a/n.txt")
    blind = {"command": ["sh", "{source}", "{out}", "b/n.txt", "b/n.txt"], "inputs": []}
    api.send("PUT", f"scripts/{script}", **blind)
    unbound = analyse(api, repeat=own["id"])
    assert unbound["inputs"] == {}

    guest = invite("a/weir-runs/w.1")
    assert guest.get("scripts")["scripts"] == seen(guest) == []
    guest.refusal(403, "file", path=own["out"])
    api.send("PUT", f"scripts/{script}", shared=True)
    (shown,) = guest.get("scripts")["scripts"]
    assert (shown["source"], shown["editable"]) == (JOIN["source"], False)
    guest.refusal(403, f"scripts/{private}")
    assert seen(guest) == [own["id"], chained["id"]]
    assert seen(invite("a/weir-runs/w.2")) == [later["id"]]
    assert seen(invite("a/weir-runs/w.1", "b/n.txt")) == [own["id"], mixed["id"], chained["id"]]
    runs = {row["id"] for row in guest.get("runs")["runs"]}
    assert runs == {"a/weir-runs/w.1", own["run"], chained["run"]}
    assert guest.raw("file", path=chained["out"]) == b"1\n1\n1\n"
    (attempt,) = guest.get("attempts", run=own["run"])["attempts"]
    assert guest.raw("file", path=attempt["log"]) == b"joined\n"
    Path("analyses/join.1/stray.txt").touch()
    guest.refusal(403, "file", path="analyses/join.1/stray.txt")
    for hidden in mixed, unshared, later, unbound:
        guest.refusal(403, f"analyses/{hidden['id']}")
        guest.refusal(403, "run", run=hidden["run"])
        guest.refusal(403, "file", path=hidden["out"])

    for method, route in [
        *(("POST", "scripts"), ("PUT", f"scripts/{script}"), ("DELETE", f"scripts/{script}")),
        *(("POST", "analyses"), ("DELETE", f"analyses/{own['id']}")),
    ]:
        assert "only the owner" in guest.refusal(403, route, method)

    events = guest.events(run=own["run"], list="scripts")
    next(events)
    api.send("PUT", f"scripts/{script}", shared=False)
    list(events)  # ends
    assert seen(guest) == []
    guest.refusal(403, "file", path=own["out"])


def test_a_shared_result_that_was_removed_does_not_bring_the_next_one(api):
    for name in "open.txt", "secret.txt":
        Path(name).write_text(name)
    script = api.post("scripts", **JOIN, shared=True)["id"]
    guest = api.using(api.post("collaborators", name="g", role="read", runs=["open.txt"])["token"])
    first = analyse(api, script=script, inputs={"a": "open.txt", "b": "open.txt"})
    assert guest.raw("file", path=first["out"]) == b"open.txtopen.txt"
    Path("analyses/join.1").rename("archived")
    second = analyse(api, script=script, inputs={"a": "secret.txt", "b": "secret.txt"})
    guest.refusal(403, "file", path=second["out"])
