"""Limits of the files that users type. Each function writes one of a size, and gives the words of
the command that reads it."""

import resource
import struct
import subprocess
from pathlib import Path

import h5py
from processes import BUILD, PATIENCE, SOURCE, capped, run
from workflows import write

MIB = 1 << 20
SAMPLE = SOURCE / "tests/file/version-1/series.weir"
QUICK, COSTLY = {}, {}


def limit(last, words, table=QUICK, gibibytes=1):
    def enter(make):
        table[make.__name__] = make, last, words, gibibytes
        return make

    return enter


def try_both_sides(make, last, words, gibibytes, seconds):
    cap = capped(seconds, gibibytes)

    def attempt(size):
        command = [BUILD / "bin/weir", *make(size)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, preexec_fn=cap, timeout=5 * PATIENCE)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{make.__name__} of {size}: {sum(after[:2]) - sum(before[:2]):.2f} s")
        return done.returncode, done.stderr.decode(errors="replace")

    status, said = attempt(last)
    assert status == 0, said
    status, said = attempt(last + 1)
    assert status in (1, 2) and words in said, said


def numbered(form, count, between=""):
    return between.join(form.format(i) for i in range(count))


# ---- HDF5 ----


@limit(256, "256 groups deep")
def depth_of_groups(depth):
    with h5py.File("a.h5", "w") as file:
        file["g/" * depth + "x"] = 1
    return "ls", "a.h5"


@limit(1 << 20, "1048576 datasets and groups", COSTLY, gibibytes=2)
def groups_of_a_file(count):
    """The root counts, and a group counts once for each path to it."""
    full, rest = divmod(count - 2, 1024)
    with h5py.File("a.h5", "w") as file:
        file["x"] = 1
        leaf, branch = file.create_group(None), file.create_group(None)
        for i in range(1023):
            branch[str(i)] = leaf
        for i in range(full + rest):
            file[str(i)] = branch if i < full else leaf
    return "ls", "a.h5"


# ---- BP3 ----


@limit((1 << 32) - 2, "2^32 - 2 steps")
def steps_of_a_bp_file(count):
    """The index of a file with one step is made to say that it is the one before that."""
    copy = "cp", SAMPLE, "--steps=:1"
    run(BUILD / "bin/weir", *copy, "a.bp", "--force")
    file = bytearray(Path("a.bp").read_bytes())
    entry = struct.unpack_from("<Q", file, len(file) - 28)[0] + 16
    end = entry + 2 + struct.unpack_from("<H", file, entry)[0]
    assert struct.unpack_from("<I", file, end - 12) == (1,)
    struct.pack_into("<I", file, end - 12, count - 1)
    Path("a.bp").write_bytes(file)
    return *copy, "a.bp?mode=append"


# ---- weir.ini ----


def section(text, name="a"):
    Path("weir.ini").write_text(f"[{name}]\n{text}\n")
    return "cp", SAMPLE, name


@limit(64, "64 destinations", COSTLY, gibibytes=4)
def destinations(count):
    return section("to = " + numbered("d{}", count, ", "))


@limit(49, "49 bytes")
def section_name(length):
    return section("to = d", "s" * length)


@limit(1024, "1024 values")
def steered_values(count):
    return section("to = d\nsteer = " + numbered("v{}=1", count, "&"))


@limit(4095, "4095 bytes")
def path(length):
    return section("to = file:" + "./" * (length // 2 - 2) + "d" * (4 + length % 2))


@limit(16 * MIB, "16 MiB", COSTLY)
def configuration_file(size):
    text = "to = d\n" + numbered("[s{0}]\nto = d{0}\n", 700_000)
    return section(text.ljust(size - len("[a]\n\n"), "#"))


# ---- Sessions ----


def session(domains, name="s"):
    Path("s.ini").write_text(f"[session]\nname = {name}\n{domains}\n")
    return "tree", "check", "s.ini"


def topology(text):
    Path("t.dot").write_text(text)
    return session("[domain d]\ntopology = t.dot")


@limit(64, "64 domains")
def domains(count):
    return session(numbered("[domain d{0}]\nhosts = n{0}\n", count))


@limit(64, "1 to 64")
def session_name(length):
    return session("[domain d]\nhosts = n", "s" * length)


@limit(42, "49 bytes")
def domain_name(length):
    return session(f"[domain {'d' * length}]\nhosts = n")


@limit(255, "255 bytes")
def host_name(length):
    return session(f"[domain d]\nhosts = {'n' * length}")


def domain_with(setting):
    return session(f"[domain d]\nhosts = n\n{setting}")


@limit(32, "to 32")
def heirs(count):
    return domain_with(f"heirs = {count}")


@limit(8, "to 8")
def send_threads(count):
    return domain_with(f"send_threads = {count}")


@limit(8, "to 8")
def receive_threads(count):
    return domain_with(f"receive_threads = {count}")


@limit(64, "to 64")
def filter_threads(count):
    return domain_with(f"filter_threads = {count}")


@limit(18, "18 digits")
def digits_in_brackets(count):
    return session(f"[domain d]\nhosts = n[{'9' * count}]")


@limit(512, "512 bytes")
def word_of_a_graph(length):
    return topology(f"digraph {{ {'n' * length} [host=n] }}")


@limit(1 << 20, "1048576", COSTLY)
def daemons(count):
    return session(f"[domain d]\nhosts = n[1-{count}]")


@limit(16 * MIB, "16 MiB", COSTLY)
def session_file(size):
    words = session("[domain d]\nhosts = " + numbered("node-{:09}", 1 << 20, ","))
    Path("s.ini").write_text(Path("s.ini").read_text().ljust(size, "#"))
    return words


@limit(16 * MIB, "16 MiB", COSTLY, gibibytes=2)
def topology_file(size):
    edges = "".join(f"n{(i - 1) // 32}->n{i}\n" for i in range(1, 1 << 20))
    return topology(f"digraph {{\n{edges}}}".ljust(size))


@limit(16 * MIB, "16 MiB", COSTLY, gibibytes=4)
def output_of_a_leaf(size):
    return "tree", "exec", "--local", "1", "--", "head", "-c", str(size), "/dev/zero"


# ---- Tiers ----


def tiers(folders, fast, settings="node = n"):
    for name in [*folders, *fast]:
        Path(name).mkdir(parents=True, exist_ok=True)
    text = f"[tiers]\n{settings}\n" + "".join(f"folder = {name}\n" for name in folders)
    text += "".join(f"[tier t{i}]\npath = {name}\ncapacity = 1M\n" for i, name in enumerate(fast))
    Path("t.ini").write_text(text)
    return "tier", "check", "t.ini"


@limit(4, "4 fast tiers")
def fast_tiers(count):
    return tiers(["slow"], [f"fast{i}" for i in range(count)])


@limit(8, "8 folders")
def managed_folders(count):
    return tiers([f"slow{i}" for i in range(count)], ["fast"])


def long_path(length):
    return (str(Path.cwd()) + f"/{'s' * 100}" * 6)[: length - 1] + "s"


@limit(511, "511 bytes")
def managed_path(length):
    return tiers([long_path(length)], ["fast"])


@limit(511, "511 bytes")
def path_of_a_tier(length):
    return tiers(["slow"], [long_path(length - len("/weir-tier.n"))])


@limit(44, "49 bytes")
def name_of_a_tier(length):
    words = tiers(["slow"], ["fast"])
    Path("t.ini").write_text(Path("t.ini").read_text().replace("[tier t0", "[tier " + "t" * length))
    return words


@limit(100, "100 bytes")
def name_of_a_node(length):
    return tiers(["slow"], ["fast"], f"node = {'n' * length}")


@limit(100, "100 bytes")
def name_of_a_tiers_session(length):
    return tiers(["slow"], ["fast"], f"session = {'s' * length}")


@limit(100, "100 bytes")
def name_of_a_file_system(length):
    return tiers(["slow"], ["fast"], f"session = s\nfilesystem = {'f' * length}")


# ---- ADIOS 1's XML ----


def xml(within="", beside="", size=0):
    group = f'<adios-group name="g"><var name="v" type="real"/>{within}</adios-group>'
    Path("a.xml").write_text(f"<adios-config>{group}{beside}</adios-config>".ljust(size))
    return "check", "a.xml"


@limit(32, "32 deep")
def nested_elements(depth):
    return xml(beside="<a>" * (depth - 1) + "</a>" * (depth - 1))


@limit(65535, "65535")
def bins_by_count(count):
    return xml(beside=f'<analysis group="g" var="v" min="0" max="1" count="{count}"/>')


@limit(65536, "65536")
def listed_break_points(count):
    return xml(beside=f'<analysis group="g" var="v" break-points="{numbered("{}", count, ",")}"/>')


@limit(256 * MIB, "256 MiB", COSTLY, gibibytes=3)
def xml_file(size):
    return xml(numbered('<var name="v{}" type="real"/>'.ljust(250) + "\n", 10**6), size=size)


# ---- Workflows ----


def true(name="m", **settings):
    return {"name": name, "command": ["true"], **settings}


def plan(*modules, **settings):
    return "run", write(*modules, **settings), "--json"


def up_to(count):
    return {"n": {"from": 1, "to": count}}


@limit(100, "100 bytes")
def module_name(length):
    return plan(true("m" * length))


@limit(49, "49 bytes")
def output_name(length):
    return plan(true(outputs={"o" * length: "a.weir"}))


@limit(1 << 24, "16777216")
def ranks(count):
    return plan(true(size=count, launcher_command=["true"]))


@limit(4096, "4096")
def cores_of_a_rank(count):
    return plan(true(cores=count))


@limit(4096, "4096")
def parallel_firings(count):
    return plan(true(outputs=["a.weir"]), true("t", each_step="a.weir", parallel=count))


@limit(10**6, "1000000")
def retries(count):
    return plan(true(retries=count))


@limit(32, "32 parameters")
def parameters(count):
    return plan(true(sweep={f"p{i}": [1] for i in range(count)}))


@limit(64, "64 rules")
def rules(count):
    return plan(true(rules=[{"when": "1"}] * count))


@limit(64, "64 modules")
def writers_of_a_file(count):
    return plan(*(true(f"m{i}", outputs=["a"]) for i in range(count)))


@limit(64, "64 pools")
def listed_pools(count):
    return plan(true(), pools=[{"path": f"/p{i}"} for i in range(count)])


@limit(64, "64 pools")
def named_pools(count):
    return plan(true(outputs=["pool:/p{n}/a"], sweep=up_to(count)))


@limit(1024, "1024")
def servers_of_a_pool(count):
    return plan(true(), pools=[{"path": "/p", "servers": count}])


@limit(1 << 43, str(1 << 43))
def shared_boundary(size):
    return plan(true(), num_shared_bc=size)


@limit(4096, "4096 bytes")
def expression(length):
    return plan(true(when="+".join("1" * 2047).ljust(length)))


@limit(64, "64 deep")
def nested_expression(depth):
    return plan(true(when="(" * depth + "1" + ")" * depth))


@limit(10_000, "10000 settings", COSTLY)
def settings_in_braces(count):
    return plan(true(environment={f"V{i}": 1 for i in range(count)}))


@limit(10**6, "1000000 tasks", COSTLY)
def tasks(count):
    return plan(true(sweep=up_to(count)))


@limit(10, "ten times", COSTLY, gibibytes=2)
def inputs_of_a_million_tasks(count):
    return plan(true(sweep=up_to(10**6), inputs=[f"i{i}" for i in range(count)]))


@limit(1000, "1000000 pairs", COSTLY)
def pairs_of_groups(thousands):
    def groups(count):
        return {f"g{i}": {"order": ["m"]} for i in range(count)}

    return plan(true(), workflow={"a": groups(1000), "b": {"depends": ["a"], **groups(thousands)}})


@limit(1000, "10000000 pairs", COSTLY)
def pairs_of_writers_and_triggers(triggers):
    workflow = {"s": {"a": {"order": ["m"], "iterations": 10_000}, "b": {"order": ["t"]}}}
    trigger = true("t", each_step="a.weir", sweep=up_to(triggers))
    return plan(true(outputs=["a.weir"]), trigger, workflow=workflow)


@limit(16 * MIB, "16 MiB", COSTLY)
def workflow_file(size):
    words = plan(*(true(f"m{i}", depends=[f"m{i // 2}"] * (i > 0)) for i in range(200_000)))
    Path("w.cfg").write_text(Path("w.cfg").read_text().ljust(size))
    return words
