"""Who may ask what, what stays outside, and what the dashboard keeps."""

import json
import os
import shutil
from pathlib import Path

import h5py
import pytest
from api import HOSTILE, serving
from processes import SOURCE


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["T"] = [1.0, 2.0]


@pytest.fixture
def api():
    Path("site").mkdir()
    for path in "site/a.h5", "site/b.h5", "outside.h5":
        write_hdf5(path)
    with serving("site") as client:
        yield client


def test_a_token_is_needed_and_then_a_cookie_does(api):
    for token in None, "wrong", api.token[:-1], api.token + "0":
        assert "token" in api.using(token).refusal(401, "runs")
    stranger = api.using(None)
    assert stranger.open("GET", "/").status == 401
    assert stranger.open("GET", "/?token=wrong").getheader("Set-Cookie") is None
    page = stranger.open("GET", f"/?token={api.token}")
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    cookie, *settings = page.getheader("Set-Cookie").split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(settings)
    assert (
        json.load(stranger.open("GET", "/api/session", headers={"Cookie": cookie}))["role"]
        == "owner"
    )


def test_host_and_origin_are_checked(api):
    own = f"http://127.0.0.1:{api.port}"
    for status, headers in [
        (200, {"Origin": own, "Sec-Fetch-Site": "same-origin"}),
        (200, {"Host": "localhost:9000", "Origin": "http://localhost:9000"}),
        (200, {"Host": "[::1]:9000"}),
        (403, {"Host": "example.invalid"}),
        (403, {"Host": "localhost.example.invalid"}),
        (403, {"Origin": "http://127.0.0.1:1"}),
        (403, {"Origin": "null"}),
        (403, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert api.open("GET", "/api/runs", headers=headers).status == status, headers
    assert api.open("POST", "/api/notes", "{").status == 400
    assert api.open("POST", "/api/notes", " " * (1 << 20) + "{}").status == 413
    assert api.open("DELETE", "/api/runs").status == 405
    assert api.open("GET", "/../../../bin/weir.js").status == 404


def test_nothing_outside_the_folder_is_served(api, weir):
    outside = Path.cwd()
    weir("cp", "outside.h5", "outside.weir")
    Path("secret.txt").write_text("0123456789abcdef")
    os.chdir("site")
    for link, target in ("link.h5", "outside.h5"), ("link.txt", "secret.txt"), ("up", "."):
        Path(link).symlink_to(outside / target)
    Path("hollow.weir").mkdir()
    for part in (outside / "outside.weir").iterdir():
        Path("hollow.weir", part.name).symlink_to(part)
    Path("bare").touch()
    Path("bare.weir").symlink_to(outside / "outside.weir")
    with h5py.File("external.h5", "w") as file:
        file["deep/T"] = h5py.ExternalLink(str(outside / "outside.h5"), "T")
    with h5py.File("stored.nc", "w") as file:
        file.create_dataset("T", (16,), "u1", external=[(str(outside / "secret.txt"), 0, 16)])
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout((2,), "f8")
        layout[:] = h5py.VirtualSource(str(outside / "outside.h5"), "T", (2,))
        file.create_virtual_dataset("T", layout)

    for name in [
        *("../outside.h5", outside / "outside.h5", "link.h5", "up/outside.h5", "up/absent.h5"),
        *("hollow.weir", "bare", "stream:../live", "pool:/p/f@up"),
        *("external.h5", "stored.nc", "virtual.h5"),
    ]:
        assert "leads" in api.refusal(403, "variables", data=name)
    for path in "../secret.txt", "link.txt", "up/secret.txt":
        assert "outside" in api.refusal(403, "file", path=path)
    api.refusal(403, "workflow", "PUT", path="up/new.cfg", text="")
    api.refusal(403, "folder", path="up")

    Path("weir.ini").write_text(f"[fields]\nfrom = {outside}/outside.h5\n")
    for name in "fields", "a.h5?steps=none", f"hdf5:{outside}/outside.h5":
        api.refusal(404, "variables", data=name)
    Path("inner.h5").symlink_to("a.h5")
    assert api.get("values", data="inner.h5", var="T")["values"] == [1, 2]


def test_only_results_and_logs_are_served_as_files(api):
    for name in "live.contact", "contact", "provenance.db", ".hidden.txt", "id.key":
        Path("site", name).write_text("secret")
        api.refusal(403, "file", path=name)
    Path("site/named.txt").symlink_to("live.contact")
    api.refusal(403, "file", path="named.txt")
    Path("site/a.log").write_text("0123456789")
    assert api.raw("file", path="a.log", offset=-4, limit=3) == b"678"
    assert api.raw("file", path="a.log", offset=99) == b""
    Path("site/a.svg").write_text("<svg/>")
    response = api.open("GET", "/api/file?path=a.svg&download=1")
    assert response.getheader("Content-Security-Policy").startswith("sandbox")
    assert response.getheader("Content-Disposition") == 'attachment; filename="a.svg"'


def test_a_collaborator_has_only_what_was_shared_until_it_is_revoked(api):
    made = [
        api.post("collaborators", name=HOSTILE, role=role, runs=["./a.h5"])
        for role in ("read", "note")
    ]
    reader, noter = (api.using(one["token"]) for one in made)
    assert made[0]["token"][16:] not in "".join(p.read_text() for p in Path().rglob("*.json"))
    assert not {"token", "digest"} & set(api.get("collaborators")["collaborators"][0])
    api.using(made[0]["id"] + made[1]["token"][16:]).refusal(401, "runs")
    assert [row["id"] for row in reader.get("runs")["datasets"]] == ["a.h5"]
    assert reader.get("values", data="a.h5", var="T")["values"] == [1, 2]
    for route in "values", "series", "download":
        reader.refusal(403, route, data="b.h5", var="T")
        reader.refusal(403, route, data="a.h5", expr="b.h5:T")
    reader.refusal(403, "events", data="b.h5")
    for client in reader, noter:
        for route in (
            "launch",
            "stop",
            "modmaker",
            "analyses",
            "scripts",
            "collaborators",
            "machines",
        ):
            assert "only the owner" in client.refusal(403, route, "POST", path="w.cfg")
        for route in "collaborators", "workflows", "queue", "monitor", "folder", "machines":
            client.refusal(403, route)
        client.refusal(403, "workflow", "PUT", path="w.cfg", text="")

    assert "read-only" in reader.refusal(403, "notes", "POST", data="a.h5", text="no")
    noter.refusal(403, "notes", "POST", data="b.h5", text="no")
    own = noter.post("notes", data="a.h5", var="T", step=0, text=HOSTILE, author="someone else")
    other, hidden = (api.post("notes", data=name, text="mine") for name in ("a.h5", "b.h5"))
    seen = [(note["text"], note["editable"]) for note in noter.get("notes")["notes"]]
    assert seen == [(HOSTILE, True), ("mine", False)] and own["author"] == HOSTILE
    assert [note["id"] for note in api.get("notes", var="T", step=0)["notes"]] == [own["id"]]
    noter.refusal(403, f"notes/{hidden['id']}")
    noter.refusal(403, f"notes/{other['id']}", "DELETE")
    noter.refusal(403, f"notes/{own['id']}", "PUT", data="b.h5")
    assert noter.send("PUT", f"notes/{own['id']}", text="new")["var"] == "T"
    api.post("layouts", name="private", layout=[1])
    api.post("layouts", name="shared", layout={"a": None}, run="a.h5")
    assert [one["layout"] for one in reader.get("layouts")["layouts"]] == [{"a": None}]

    events = reader.events(list="notes")
    next(events)
    api.send("DELETE", f"collaborators/{made[0]['id']}")
    api.send("DELETE", f"notes/{other['id']}")
    assert list(events) == []
    reader.refusal(401, "runs")


def test_of_two_edits_of_one_note_the_later_is_refused(api):
    note = api.post("notes", data="a.h5", text="first")
    route, seen = f"notes/{note['id']}", note["modified"]
    newer = api.send("PUT", route, text="mine", modified=seen)
    for method in "PUT", "DELETE":
        assert "has changed" in api.refusal(409, route, method, text="theirs", modified=seen)
    assert api.get(route)["text"] == "mine"
    assert api.send("PUT", route, text="both", modified=newer["modified"])["text"] == "both"


def test_the_first_format_of_the_store_is_read(api):
    store = Path(shutil.copytree(SOURCE / "tests/web/version-1", "site/.weir-web"))
    for folder in store, *store.iterdir():
        folder.chmod(0o700)
    for name in "notes", "layouts", "collaborators", "scripts", "machines", "analyses":
        (path,) = (store / name).iterdir()
        stored = json.loads(path.read_text())
        kept_back = "format", "author_id", "digest", "origins"
        shown = {k: v for k, v in stored.items() if k not in kept_back}
        assert api.get(name)[name] == [{**shown, "id": path.stem, "editable": True}]
    collaborator = api.using("00000000000000c1" + "5" * 48)
    assert [note["editable"] for note in collaborator.get("notes")["notes"]] == [True]
    assert [len(collaborator.get(name)[name]) for name in ("scripts", "analyses")] == [1, 1]

    (store / "notes/00000000000000f1.json").write_text('{"format": 2}')
    (store / "notes/00000000000000f2.json").write_text('{"form')
    listing = api.get("notes")
    assert len(listing["notes"]) == 1 and len(listing["damaged"]) == 2
    api.refusal(403, "file", path=".weir-web/collaborators/00000000000000c1.json")
    store.chmod(0o777)
    collaborator.refusal(401, "notes")
    assert "nobody else" in api.refusal(403, "notes")


def test_a_layout_of_a_later_format_is_refused_and_left_as_it_is(api):
    route = "layouts/" + (name := api.post("layouts", name="a", layout={})["id"])
    path = Path(f"site/.weir-web/layouts/{name}.json")
    later = json.dumps({**json.loads(path.read_text()), "format": 2})
    path.write_text(later)
    cause = f"{name}.json' is of format 2, from a later version of Weir"
    assert cause in api.refusal(422, route)
    for method in "PUT", "DELETE":
        assert cause in api.refusal(422, route, method, name="b")
    other = api.post("layouts", name="a", layout={})
    listing = api.get("layouts")
    assert listing["layouts"] == [other] and cause in listing["damaged"][0]
    assert listing["damaged"][0].startswith("'.weir-web/layouts/")
    assert path.read_text() == later


def test_a_wrong_start_is_explained(api, weir):
    assert "No such file" in weir("web", "absent", status=1).stderr
    assert "--port" in weir("web", "--port", "70000", status=2).stderr
    assert "in use" in weir("web", "--port", str(api.port), status=1).stderr
