"""What `weir run --dry-run` makes of a file."""

import json
from pathlib import Path

import pytest
from workflows import noting, write

OPENDIEL = """\
num_shared_bc=2000
tuple_space_size=1
modules=(
  { function="ielTupleServer"; args=(); libtype="static"; library="libIELexec.a"; size=1; },
  { function="laplace0" args=() libtype="static" size=1
    shared_bc_read=([500,999]) shared_bc_write=([0,499]) },
  { function="laplace1" args=() libtype="static" size=1
    shared_bc_read=([0,499],[1500, 2000]) shared_bc_write=([500,999],[1000, 1499]) },
  { function="laplace2" args=() libtype="static" size=1
    shared_bc_read=([1000,1499]) shared_bc_write=([1500, 2000]) }
)
workflow: {
  tuple_set: { tuple_group: { order=("ielTupleServer") iterations=1 } }
  set1: {
    num_set_runs=1
    group1: { order=("laplace0") iterations=1 }
    group2: { order=("laplace1") iterations=1 }
    group3: { order=("laplace2") iterations=1 }
  }
}
"""


def true(name, **settings):
    return {"name": name, "command": ["true"], **settings}


@pytest.fixture
def driver():
    Path("driver").write_text("#!/bin/sh\nprintf 'laplace%s\\n' 0 1 2\n")
    Path("driver").chmod(0o755)


@pytest.fixture
def plan(weir):
    def tasks(text):
        Path("w.cfg").write_bytes(text.encode())
        return weir("run", "w.cfg", "--dry-run").stdout.splitlines()[1:]

    return tasks


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r") + "# no end of line",
        lambda text: text.replace("  ", "\u00a0\u200b\t").replace("\n", "  \n\n"),
        lambda text: text.replace("size", "SIZE").replace("order", "Order").replace("sta", "Sta"),
        lambda text: text.replace("}\n)", "},\n)").replace('"laplace0")', '"laplace0",)'),
        lambda text: text.replace("=2000", "=0x7D0").replace("2000]", "2000L]"),
    ],
)
def test_opendiel_files_read_alike_however_they_are_saved(plan, driver, change):
    assert plan(change(OPENDIEL)) == [
        "pool /tuples, served by 1 as ielTupleServer",
        "laplace0: laplace0  (1 by mpi)",
        "laplace1: laplace1  (1 by mpi)  with laplace0",
        "laplace2: laplace2  (1 by mpi)  with laplace0",
    ]


@pytest.mark.parametrize(
    "old, new, line, message",
    [
        ("write=([0,499])", "write=([0,500])", 8, "[500, 999] overlaps [0, 500] of 'laplace0'"),
        ("write=([1500, 2000])", "write=([1500, 2001])", 10, "num_shared_bc is 2000"),
        ("write=([0,499])", "write=([499,0])", 6, "runs backwards"),
        ("write=([0,499])", "write=([0,9],[9,499])", 6, "overlap at 9"),
        ("write=([0,499])", "write=([0,4294967795])", 6, "ends at 4294967795"),
        ('order=("laplace1")', 'order=("laplase1")', 17, "unknown module 'laplase1'; the nearest"),
        ("num_set_runs", "num_set_run", 15, "the nearest here is 'num_set_runs'"),
        ('laplace2" args', 'laplace2" arg', 9, "unknown key 'arg'; the nearest here is 'args'"),
        ("laplace2", "laplace3", 9, "has no function 'laplace3'"),
        ('laplace2") iterations=1', 'laplace2") iterations=2', 9, "as many iterations"),
        ('laplace2") iterations=1', 'laplace2") iterations=0', 18, "from 1 to"),
        ('laplace2")', 'laplace2") depends=("group1")', 18, "a cycle"),
        ('laplace2")', 'laplace2") depends=("gruop1")', 18, "the nearest is 'group1'"),
        ("[500,999],[1000", "[500 999],[1000", 8, "a comma is missing"),
        ('"laplace0" args', "\u201claplace0\u201d args", 5, "plain double quotes"),
        ("  }\n}\n", "  }\n", 12, "never closed"),
        ("  }\n}\n", "  }\n}\n/* notes", 21, "comment is never closed"),
        ("size=1\nmodules", 'size=1\n@include "."\nmodules', 3, "@include"),
        ("size=1\nmodules", "size=1 Tuple_Space_Size=2\nmodules", 2, "is set already"),
        ('libtype="static"', 'libtype "static"', 4, "expected key = value"),
        ('libtype="static"', '"libtype": "static"', 4, "no quotes around the key"),
        ('order=("laplace1")', 'order="laplace1", "laplace2"', 17, "brackets around several"),
        ("args=()", 'args=("a" "b")', 4, "a comma is missing"),
        ("args=()", r'outputs=["out\temp"]', 5, "write / between folders"),
        ("libtype=", "libtype==", 4, "syntax error"),
    ],
)
def test_a_mistake_is_named_with_its_line(weir, driver, old, new, line, message):
    assert old in OPENDIEL
    Path("w.cfg").write_text(OPENDIEL.replace(old, new))
    said = weir("run", "w.cfg", status=1).stderr.splitlines()
    assert any(one.startswith(f"weir: w.cfg:{line}: ") and message in one for one in said), said
    assert not Path("weir-runs").exists()


@pytest.mark.parametrize(
    "module, message",
    [
        ({"command": ["no-such-program"]}, "the program 'no-such-program' is missing"),
        ({"command": ["./w.cfg"]}, "is not executable"),
        ({"command": ["./{p}"], "sweep": {"p": ["absent"]}}, "'./absent' is missing"),
        ({"command": "echo hello"}, "no shell reads"),
        ({"command": []}, "names no program"),
        ({"function": "f"}, "driver is missing"),
        (true("first"), "is called 'first' too"),
        (true("m", tunnel=True), "a 'tunnel' needs the launcher"),
        ({"function": "f", "host": "far", "tunnel": True}, "cannot have a 'tunnel'"),
        (true("m", args=["x"]), "does not go with 'command'"),
        (true("m", inputs=["b"], outputs=["a"]), "a cycle: "),
        (true("m", inputs=["b", "stream:s"]), "starts with"),
        (true("m", depends=["m"]), "a cycle: 'm' waits for 'm'"),
        (true("m", outputs=["stream:s"]), "'first' writes 's' too"),
        (true("m", outputs=["x"], sweep={"n": [1, 2]}), "would write 'x' at once"),
        (true("m", outputs={"f": "x.weir?codek=zstd"}), "the nearest here is 'codec'"),
        (true("m", each_step="other.weir"), "no module that runs with it has"),
        (true("m", each_step="b", inputs=["stream:s"]), "a stream's step is gone"),
        (true("m", when="1 +"), "column"),
        (true("m", when="frist:x > 1"), "the nearest is 'first'"),
        (true("m", rules=[{"when": "1", "switch": {"f": "x"}}]), "no output named 'f'"),
        (true("m", sweep={"n": {"from": 2, "to": 1}}), "has no values"),
        (true("m", sweep={"n": {"from": 1, "to": 1e12}}), "over 1000000 tasks"),
        (true("m", sweep={"n": [1, 2, 1]}), "two tasks would be called 'm[n=1]'"),
        (true("m", sweep={"a": ["1,b=2", 1], "b": [3, "2,b=3"]}), "two tasks would be called"),
        (true("m", each_step="*.weir"), "takes no pattern"),
        (true("m", launcher="pbs"), "not a launcher"),
        (true("m", launcher="ssh"), "needs a 'host'"),
        (true("m", launcher="local", size=2), "starts one process"),
        (true("m", time_limit="soon"), "time_limit"),
        (true("m", cores=5), "it needs 5 cores, but the budget is 4"),
    ],
)
def test_nothing_starts_if_a_module_is_wrong(weir, module, message):
    write(noting("first", inputs=["a"], outputs=["b", "stream:s"]), module, cores=4)
    said = weir("run", "w.cfg", status=1).stderr
    assert message in said
    assert "w.cfg:3: " in said or "cycle" in said and "w.cfg:2: " in said
    assert sorted(path.name for path in Path().iterdir()) == ["w.cfg"]


def test_placeholders_are_filled_in_and_other_braces_stay(plan):
    words = '"{x}-{n:03}", "{{x}}", "${x}", "{print}", "{", 0.10, 007, "{iteration}"'
    sweep = 'x = ["a b", 2.5]; n = { from = 1; to = 5; by = 4; };'
    rest = "{x} '${x}' {print} { 0.10 007 0"
    assert plan(f'modules = ({{ command = ["echo", {words}]; sweep = {{ {sweep} }} }})') == [
        f"echo[x=a b,n=1]: echo 'a b-001' {rest}",
        f"echo[x=a b,n=5]: echo 'a b-005' {rest}",
        f"echo[x=2.5,n=1]: echo 2.5-001 {rest}",
        f"echo[x=2.5,n=5]: echo 2.5-005 {rest}",
    ]


def test_function_may_name_a_command(plan):
    assert plan('modules = ({ function = "a"; command = ["true"] })') == ["a: true"]


def test_a_range_of_fractions_includes_its_end(plan):
    text = 'modules = ({ command = ["true"]; sweep = { x = { from = -0.1; to = 0.3; by = 0.1 } } })'
    assert plan(text) == [f"true[x={x}]: true" for x in "-0.1 0 0.1 0.2 0.3".split()]


def test_the_graph_has_each_kind_of_edge(weir):
    write(
        true('sim "1"', outputs={"out": "stream:s, run"}),
        true("live", inputs=["stream:./s"]),
        true("plot", each_step="run.weir ", outputs=["images/{step}.png"]),
        true("movie", inputs=["images/*.png"], outputs=["pool:/p/m"]),
        true("last", inputs=["pool:/p/m"], depends=["live"]),
    )
    edges = json.loads(weir("run", "w.cfg", "--json").stdout)["edges"]
    assert sorted((edge["from"], edge["kind"], edge["to"]) for edge in edges) == [
        ("live", "depends", "last"),
        ("movie", "pool", "last"),
        ("plot", "file", "movie"),
        ('sim "1"', "step", "plot"),
        ('sim "1"', "stream", "live"),
    ]
    dot = weir("run", "w.cfg", "--dry-run", "--dot").stdout
    assert 'm0 [label="sim \\"1\\""];' in dot
    assert dot.count(" -> ") == 5


def test_line_numbers_hold_in_a_long_file(weir):
    Path("w.cfg").write_text("\n" * 70000 + 'modules = ({ comand = ["true"] })')
    assert "w.cfg:70001: unknown key 'comand'" in weir("run", "w.cfg", status=1).stderr
