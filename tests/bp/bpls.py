"""Understands what ADIOS 1's bpls prints, and compares it with what Weir reads."""

import re
import shutil
from collections import namedtuple

import numpy as np
import pytest
from processes import require, run

TYPES = {
    "byte": "int8",
    "short": "int16",
    "integer": "int32",
    "long long": "int64",
    "unsigned byte": "uint8",
    "unsigned short": "uint16",
    "unsigned integer": "uint32",
    "unsigned long long": "uint64",
    "real": "float32",
    "double": "float64",
    "complex": "complex64",
    "double complex": "complex128",
    "string": "string",
    "char*[]": "string",
}
HEADING = re.compile(
    rf"^  ({'|'.join(map(re.escape, sorted(TYPES, key=len, reverse=True)))}) +(\S.*?) +"
    r"(?:(\d+)\*)?(scalar|attr|\{[\d, ]*\})(?: += (.*))?$",
    re.M,
)
Entry = namedtuple("Entry", "type steps shape value body")


def bpls(*arguments):
    require(shutil.which("bpls"), "libadios-bin")
    return run("bpls", *arguments).stdout


def entries(text):
    """By name. An attribute has no shape; `value` follows the =, and `body` is the lines after."""
    parts = HEADING.split(text)[1:]
    found = {}
    for type_, name, steps, form, value, body in zip(*[iter(parts)] * 6):
        shape = None if form == "attr" else [int(n) for n in re.findall(r"\d+", form)]
        found[name] = Entry(TYPES[type_], int(steps or 1), shape, value, body)
    return found


def values(text):
    """The numbers or strings in a dump, or in an attribute's value."""
    if '"' in text:
        return re.findall(r'"(.*?)"', text)
    words = re.sub(r"^ +\([\d, ]+\) ", "", text, flags=re.M).replace(", ", " ").strip("{} ").split()
    return [complex(*map(float, word.strip("()").split(",i"))) for word in words]


def same(got, printed):
    """bpls prints six digits."""
    return got == (printed if str in map(type, got) else pytest.approx(printed, rel=1e-5))


def require_same_attributes(listing, listed):
    ours = {name.lstrip("/"): value for name, value in listing["attributes"].items()}
    for variable in listing["variables"]:
        for name, value in variable["attributes"].items():
            ours[f"{variable['name']}/{name}".lstrip("/")] = value
    theirs = {name.lstrip("/"): entry for name, entry in listed.items() if entry.shape is None}
    assert ours.keys() == theirs.keys()
    for name, value in ours.items():
        assert same(value if isinstance(value, list) else [value], values(theirs[name].value)), name


def require_same(weir, path, listed, dumped):
    """Weir finds in `path` what `bpls -la` and `bpls -d` printed. Gives Weir's variables."""
    listing, listed, dumped = weir.ls(path), entries(listed), entries(dumped)
    variables = {variable["name"]: variable for variable in listing["variables"]}
    assert variables and list(variables) == list(dumped)
    require_same_attributes(listing, listed)
    for name, variable in variables.items():
        entry, printed = listed[name], values(dumped[name].body)
        assert (variable["type"], variable["steps"]) == (entry.type, entry.steps), name
        raw = weir("dump", path, name, "--raw", text=False).stdout
        if entry.type == "string":
            assert raw.decode() == "".join(printed), name
            continue
        got = np.frombuffer(raw, entry.type)
        if variable["kind"] == "local":  # bpls shows the first block of each step
            got = got.reshape(entry.steps, -1)[:, : np.prod(entry.shape)].ravel()
        else:
            assert variable["shape"] == entry.shape, name
        assert same(got.tolist(), printed), name
        if entry.shape and "complex" not in entry.type and "null" not in entry.value[:5]:
            bounds = [float(word) for word in entry.value.split("/")[:2]]
            assert same([variable["min"], variable["max"]], bounds), name
    return variables
