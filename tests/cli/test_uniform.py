"""Walks every command and action that the help names, and holds them all to the same rules."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import pytest
from processes import BUILD, SOURCE, run

WEIR = BUILD / "bin/weir"
# A kind of value has these flags, and no synonyms.
NAMES = {
    "TIME": {"timeout", "wait", "interval", "lease", "time"},
    "SIZE": {"memory", "size"},
    "PLACE": {"directory", "persist"},
    "WHERE": {"listen"},
    "FORMAT": {"format"},
}
NUMBERS = {"N", "K", "X", "TIME", "SIZE", "A,B", "C,D", "FIRST:END", "FIRST-LAST", "WxH"}


@dataclass
class Usage:
    words: list  # such as ["pool", "wait"]
    text: str

    @property
    def line(self):
        return self.text.splitlines()[0]

    @property
    def flags(self):
        """The name of each one's value, or ""."""
        return dict(re.findall(r"^  --([a-z-]+) (\S*) ", self.text, re.M))

    @property
    def actions(self):
        return re.findall(r"^  ([a-z]+) ", self.text, re.M) if " ACTION " in self.line else []

    @property
    def needs(self):
        """The least that it must be given. No such file exists."""
        words = re.sub(r" \[.*?\]+(\.\.\.)?", "", self.line).split()[2 + len(self.words) :]
        return [word.replace("...", "") for word in words]

    def refuses(self, *words):
        """Requires a misuse, and gives its message."""
        result = run(WEIR, *self.words, *words, status=3 if self.words == ["mon", "check"] else 2)
        assert result.stdout == "" and result.stderr.startswith("weir: ")
        return result.stderr


def usage_of(*words):
    result = run(WEIR, *words, "--help")
    assert result.stderr == ""
    return Usage(list(words), result.stdout)


@cache
def commands():
    return [usage_of(name) for name in re.findall(r"^  (\w+)  ", usage_of().text, re.M)]


@cache
def leaves():
    """The actions, and the commands that have none."""
    actions = [usage_of(*each.words, name) for each in commands() for name in each.actions]
    return actions + [each for each in commands() if not each.actions]


def test_the_walk_finds_them():
    found = {" ".join(each.words) for each in leaves()}
    assert {"cp", "info", "pool wait", "dir host", "tree exec", "mon sample", "run"} <= found
    assert usage_of("pool", "wait").flags == {
        "members": "N",
        "directory": "PLACE",
        "timeout": "TIME",
        "help": "",
    }
    assert usage_of("tree", "exec").needs == ["--", "COMMAND"]


def test_help_has_one_form():
    for each in commands() + leaves():
        assert re.match(rf"usage: weir {' '.join(each.words)}\b.*\n\n[A-Z].*\.\n\n", each.text)
        assert max(map(len, each.text.splitlines())) <= 100, each.words
        assert re.search(r"\n  --help +show this text\n$", each.text)
    assert run(WEIR, "help", "cp").stdout == run(WEIR, "cp", "-h").stdout == commands()[0].text


def test_the_manual_has_each_usage_and_action():
    manual = (SOURCE / "docs/commands.md").read_text()
    for each in commands():
        assert each.line.removeprefix("usage: ") + "\n" in manual
        (section,) = re.findall(
            rf"^## [\w, ]*\b{each.words[0]}\b.*?(?=^## |\Z)", manual, re.M | re.S
        )
        assert [name for name in each.actions if not re.search(f"`{name}[ `]", section)] == []


def test_one_thing_has_one_flag():
    values, names = defaultdict(set), defaultdict(set)
    for each in leaves():
        for name, value in each.flags.items():
            values[name].add(value.partition("[")[0])
            names[value].add(name)
        assert "json" in each.flags or "format" not in each.flags
    assert {name: kinds for name, kinds in values.items() if len(kinds) > 1} == {}
    assert {value: names[value] for value in NAMES} == NAMES
    assert "FOLDER" not in names


def test_each_flag_of_a_command_is_one_of_its_actions():
    for each in commands():
        taken = {name for leaf in leaves() if leaf.words[0] == each.words[0] for name in leaf.flags}
        assert taken == set(each.flags)


def test_a_wrong_action_is_told_the_right_ones():
    for each in commands():
        for words in [[], ["sttaus"]] if each.actions else []:
            assert set(each.actions) <= set(re.findall(r"\w+", each.refuses(*words)))


def test_a_wrong_flag_or_too_little_is_a_misuse():
    for each in leaves():
        message = each.refuses("--jsno", *each.needs)
        assert "no flag '--jsno'" in message and each.line in message
        if each.needs:
            assert each.line in each.refuses()


def test_a_bad_number_is_a_misuse_that_names_its_flag():
    for each in leaves():
        for name in [name for name, value in each.flags.items() if value in NUMBERS]:
            assert f"--{name}" in each.refuses(f"--{name}=1x", *each.needs).splitlines()[0]


@pytest.mark.parametrize(
    "line",
    ["query absent T", "ping absent", "run absent", "tree up absent", "tree check absent"]
    + ["tier serve absent", "tier check absent", "web absent", "plot absent T -o x.png"]
    + ["modmaker absent", "mon sample --root absent", "prov runs --folder absent"],
)
def test_a_missing_file_is_a_failure_that_names_it(weir, line):
    result = weir(*line.split(), status=1)
    assert result.stdout == "" and re.fullmatch(r"weir: .*absent.*\n", result.stderr)


def test_the_manual_lists_each_environment_variable():
    """Macros that start alike are told apart by how they are used."""
    read = r'(?:getenv|read_variable|environ\.get|\.key =|\.variable =|load_file\(.*?,) ?\(?"'
    read += r'(WEIR_\w+)"|"(WEIR_\w+)=%'
    found = set()
    for folder in "src", "compat", "bindings":
        for path in [*(SOURCE / folder).rglob("*.c"), *(SOURCE / folder).rglob("*.py")]:
            found |= {"".join(name) for name in re.findall(read, path.read_text())}
    section = (SOURCE / "docs/configuration.md").read_text().partition("## Environment")[2]
    assert found == set(re.findall(r"WEIR_\w+", section.partition("\n## ")[0]))
