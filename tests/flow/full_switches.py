"""Firings follow their writer from one destination to the next."""

import json
import shutil
from pathlib import Path

import pytest
from actors import actor
from processes import until
from workflows import STEPPER, gate, lines, open_gate, processes_of_runs, shell, sim, write

# Notes the step, the place's last name, the index there, and T[0] as read there, which is the
# number of the commit.
LOOK = """l=$WEIR_STEP_LOCATION; t=gone
[ "$l" = "{step_location}" ] && [ $WEIR_STEP_INDEX = {step_index} ] || exit 1
case $l in stream:*) ;; *) t=$(STEPPER peek "$l" {step_index}) || exit 1;; esac
l=${l%%\\?*}; echo {step} ${l##*[/:]} {step_index} $t >>trace""".replace("STEPPER", STEPPER)


def switches(*pairs):
    """Each holds from the step after the one that it names."""
    return [{"when": f"min(T) == {step}", "switch": {"fields": to}} for step, to in pairs]


def there_and_back(home, steps=7, *hold, away="b.weir", **settings):
    return sim(steps, home, *hold, rules=switches((1, away), (4, home)), **settings)


def each(place, before="true", **settings):
    return shell("each", f"{before}; {LOOK}", each_step=place, **settings)


def seen(*places):
    """The trace of steps that are each at a "NAME INDEX"."""
    return [f"{n} {at} {'gone' if at.startswith('s ') else n}" for n, at in enumerate(places)]


def tour(home, away="b.weir", away_for=3):
    back = 2 + away_for if home == "s" else 2  # a stream that rests goes on counting
    places = [f"{home} 0", f"{home} 1", *(f"{away} {index}" for index in range(away_for))]
    return seen(*places, f"{home} {back}", f"{home} {back + 1}")[:7]


@pytest.mark.parametrize(
    "home, away, names",
    [
        ("stream:s", "b.weir", ["s"]),
        ("pool:/p/m", "b.weir?async=on", ["m"]),
        ("a.weir?async=on", "pool:/p/m", ["a.weir", "m"]),
        ("a.weir", "stream:s?readers=0, c.weir?every=2, b.weir, d.weir", ["a.weir"]),
        ("a.weir", "stream:s?readers=0", ["a.weir", "s"]),
    ],
)
def test_each_step_fires_once_where_it_is(weir, home, away, names):
    weir("run", write(there_and_back(home, away=away), each(home.split("?")[0])))
    assert lines() == tour(*names)


@pytest.mark.parametrize(
    "home, away, names",
    [
        ("a.weir", "b.weir", ["a.weir"]),
        ("stream:s", "b.weir?async=on", ["s"]),
        ("a.weir?async=on", "pool:/p/m", ["a.weir", "m"]),
    ],
)
def test_a_writer_of_two_ranks_is_followed_too(weir, home, away, names):
    writer = there_and_back(home, away=away) | actor("sim", "to=fields commit=7 close", ranks=2)
    weir("run", write(writer, each(home.split("?")[0])))
    assert lines() == tour(*names)


def test_a_place_that_is_kept_or_only_switched_to_fires_for_its_own_steps(weir):
    rules = switches((0, "b.weir, a.weir"), (1, "b.weir"), (2, "a.weir"))
    detail = shell("detail", "echo {step} {step_index} >>detail", each_step="b.weir")
    weir("run", write(sim(4, "a.weir", rules=rules), each("a.weir"), detail))
    assert lines() == seen("a.weir 0", "a.weir 1", "b.weir 1", "a.weir 2")
    assert lines("detail") == ["0 0", "1 1"]


def test_another_output_of_the_writer_does_not_fire(weir):
    script = f"{STEPPER} write fields 3; {STEPPER} write other 5"
    outputs = {"fields": "a.weir", "other": "o.weir"}
    writer = shell("sim", script, outputs=outputs, rules=switches((0, "b.weir")))
    weir("run", write(writer, each("a.weir")))
    assert lines() == seen("a.weir 0", "b.weir 0", "b.weir 1")


def test_an_input_and_the_lineage_lead_to_the_step(weir):
    script = f"{STEPPER} peek in {{step_index}} >t{{step}}"
    peek = shell("peek", script, each_step="in", inputs={"in": "a.weir"}, outputs=["t{step}"])
    blind = shell("blind", "touch u{step}", each_step="a.weir", outputs=["u{step}"])
    weir("run", write(there_and_back("a.weir", away="b \\,\\#c.weir"), peek, blind))
    assert [lines(f"t{step}") for step in range(7)] == [[str(step)] for step in range(7)]
    for made, source in ("t3", "b ,#c.weir"), ("u3", "b ,#c.weir"), ("u5", "a.weir"):
        nodes = json.loads(weir("prov", "made", made, "--json").stdout)["nodes"]
        assert {node["location"] for node in nodes if "location" in node} == {made, source}


def test_a_module_with_an_input_passes_over_steps_that_only_a_stream_had(weir):
    write(there_and_back("a.weir", away="stream:s?readers=0"), each("in", inputs={"in": "a.weir"}))
    assert weir("run", "w.cfg").stderr.count("does not fire for steps that go only to stream:") == 1
    assert lines() == [line for line in tour("a.weir", "s") if "gone" not in line]


def test_a_command_that_names_the_place_that_is_left_is_refused(weir):
    dump = shell("dump", "weir dump a.weir T --step {step}", each_step="a.weir")
    said = weir("run", write(there_and_back("a.weir"), dump), status=1).stderr
    assert "w.cfg:3: " in said and "step {step_index} of {step_location}" in said
    weir("run", write(there_and_back("a.weir", away="b.weir, a.weir"), dump), "--dry-run")


def kill_runner_after(weir, step, *, firings):
    """The writer is then waiting to write the next step."""
    runner = weir.start("run", "w.cfg")
    until(lambda: Path(f"heard{step}").exists() and len(lines()) == firings)
    runner.kill()
    runner.wait()


def hearing(place):
    return shell("hear", "touch heard{step}", each_step=place)


@pytest.mark.parametrize("home, name", [("stream:s", "s"), ("a.weir", "a.weir")])
@pytest.mark.parametrize("hold, firings", [(2, 2), (4, 1), (6, 3)])
def test_firings_follow_across_a_killed_runner(weir, home, name, hold, firings):
    """One firing is running at the kill, and those behind it are only in the journal."""
    late = each(home, f"[ {{step}} != {firings} ] || {gate('each')}")
    write(there_and_back(home, 7, hold), late, hearing(home), cores=3)
    kill_runner_after(weir, hold - 1, firings=firings)
    runner = weir.start("run", "w.cfg", "--resume")
    runner.wait_for("is resumed")
    open_gate("stepper")
    open_gate("each")
    runner.finish()
    weir("run", "w.cfg", "--resume")
    # A rule holds late if the writer has yet to find the new runner.
    away = weir.ls("b.weir")["steps"]
    assert away == 3 or (hold < 6 and away > 3)
    assert lines() == tour(name, away_for=away)


@pytest.mark.parametrize("hold, loses_reports", [(2, False), (3, False), (3, True)])
def test_steps_that_no_runner_saw_fire_where_they_went(weir, hold, loses_reports):
    writer = sim(5, "a.weir", hold, rules=switches((1, "b.weir")))
    write(writer, each("a.weir"), hearing("a.weir"), cores=3)
    kill_runner_after(weir, hold - 1, firings=hold)
    open_gate("stepper")
    until(lambda: processes_of_runs() == ({}, {}))
    if loses_reports:
        shutil.rmtree("weir-runs/w.1/reports")
    weir("run", "w.cfg", "--resume")
    assert lines() == tour("a.weir")[:5]


def test_a_writer_that_opens_for_each_step_loses_none_without_a_runner(weir):
    once = f"{STEPPER} write fields 1"
    script = f"{once}; {gate('sim')}; for i in 1 2 3 4 5 6; do {once}; done"
    rule = {"when": "step == 0", "switch": {"fields": "b.weir?mode=append"}}
    writer = shell("sim", script, outputs={"fields": "a.weir"}, rules=[rule])
    write(writer, each("a.weir"), hearing("a.weir"), cores=3)
    kill_runner_after(weir, 0, firings=1)
    open_gate("sim")
    until(lambda: processes_of_runs() == ({}, {}))
    weir("run", "w.cfg", "--resume")
    assert lines() == ["0 a.weir 0 0", *(f"{n + 1} b.weir {n} 0" for n in range(6))]


def test_an_opening_that_missed_the_runner_fires_before_the_next_that_finds_it(weir):
    """So it is when a runner resumes between the two, or is slow to answer the first."""
    once = f"{STEPPER} write fields 1"
    unheard = f"mv $WEIR_RUN/contact .; {once}; mv contact $WEIR_RUN"
    script = f"for i in 1 2 3; do {unheard}; {once}; done"
    writer = shell("sim", script, outputs={"fields": "a.weir?mode=append"})
    weir("run", write(writer, each("a.weir")))
    assert lines() == [f"{n} a.weir {n} 0" for n in range(6)]


def test_a_writer_that_starts_over_switches_again_and_fires_no_step_twice(weir):
    first = f"touch again; {STEPPER} write fields 6; {gate('sim')}; exit 1"
    script = f"[ -e again ] && exec {STEPPER} write fields 7; {first}"
    writer = {**there_and_back("a.weir", retries=1), **shell("sim", script)}
    weir(
        "run", write(writer, each("a.weir", "trap '[ {step} != 5 ] || touch sim.open' 0"), cores=2)
    )
    assert lines() == tour("a.weir")


def test_a_writer_that_goes_on_after_a_failure_counts_on(weir):
    script = f"[ -e again ] && exec {STEPPER} write fields 1; touch again; {STEPPER} write fields 3"
    writer = sim(0, "a.weir?mode=append", rules=switches((1, "b.weir")), retries=1)
    weir("run", write({**writer, **shell("sim", f"{script}; exit 1")}, each("a.weir")))
    assert lines() == [*tour("a.weir")[:3], "3 a.weir 2 0"]


def test_a_lost_pool_is_filled_again_for_the_steps_that_went_there(weir):
    writer = there_and_back("a.weir", away="pool:/p/m")
    write(writer, each("a.weir", "[ {step} != 3 ] || [ -e mended ] || exit 1"))
    weir("run", "w.cfg", status=1)
    Path("mended").touch()
    assert "its writers run again" in weir("run", "w.cfg", "--resume").stderr
    assert sorted(lines()) == tour("a.weir", "m")
