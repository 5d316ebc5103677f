"""Modules made of programs/actor.c, and the answers of `weir prov` in forms that compare."""

import json

from processes import BUILD, run

ACTOR = str(BUILD / "tests/provenance_actor")
ASK = BUILD / "tests/provenance_ask"
WEIR = str(BUILD / "bin/weir")


def actor(name, calls, ranks=1, **settings):
    command = [ACTOR, *calls.split()]
    return {"name": name, "command": command, "environment": {"RANKS": str(ranks)}, **settings}


def prov(*arguments):
    return json.loads(run(WEIR, "prov", *arguments, "--json").stdout)


def edges(*arguments):
    """A graph as {(from, to): (variables, steps)}, by task and location. Firings have no names."""
    graph = prov(*arguments)
    names = [node.get("task") or node["location"] for node in graph["nodes"]]
    found = {}
    for edge in graph["edges"]:
        key = names[edge["from"]], names[edge["to"]]
        variables, steps = found.get(key, ([], []))
        more = [step for first, last in edge["steps"] for step in range(first, last + 1)]
        found[key] = sorted({*variables, *edge["variables"]}), sorted({*steps, *more})
    return found


def attempts_in(*arguments):
    nodes = prov(*arguments)["nodes"]
    return {(node["run"], node["attempt"]) for node in nodes if node["kind"] == "attempt"}
