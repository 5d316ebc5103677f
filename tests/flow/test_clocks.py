"""No firing is lost when a writer's wall clock is set back between two of its openings."""

from processes import BUILD, until
from workflows import STEPPER, lines, noting, open_gate, processes_of_runs, shell, write


def opening(hours_back, steps=1):
    clock = f"LD_PRELOAD={BUILD}/tests/libflow_slow_clock.so HOURS_BACK={hours_back}"
    sanitizer = "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0"
    return f"{clock} {sanitizer} {STEPPER} write fields {steps}"


def test_openings_that_missed_the_runner_fire_before_the_next_that_finds_it(weir):
    unheard = f"mv $WEIR_RUN/contact .; {opening(0)}; {opening(2)}; mv contact $WEIR_RUN"
    writer = shell("sim", f"{unheard}; {opening(1)}", outputs={"fields": "a.weir?mode=append"})
    weir("run", write(writer, noting("each", "{step}", each_step="a.weir")))
    assert lines() == ["0", "1", "2"]


def test_a_resumed_runner_fires_for_every_opening_after_a_switch(weir):
    """The first opening has only its second place in common with the rest."""
    first = f"{STEPPER} write fields 3 2"
    script = f"{first}; {opening(1)}; {opening(3)}; {opening(2)}"
    rule = {"when": "step == 0", "switch": {"fields": "b.weir?mode=append"}}
    write(
        shell("sim", script, outputs={"fields": "a.weir"}, rules=[rule]),
        noting("each", "{step} $(basename {step_location}) {step_index}", each_step="a.weir"),
        cores=2,
    )
    runner = weir.start("run", "w.cfg")
    until(lambda: len(lines()) == 2)
    runner.kill()
    runner.wait()
    open_gate("stepper")
    until(lambda: processes_of_runs() == ({}, {}))
    weir("run", "w.cfg", "--resume")
    assert lines() == ["0 a.weir 0", *(f"{n + 1} b.weir {n}" for n in range(5))]
