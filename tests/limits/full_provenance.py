"""The limits of what a runner records of its programs' reports."""

import os
import signal
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from actors import ACTOR, actor, prov
from processes import PATIENCE, capped, run, until
from workflows import gate, open_gate, shell, write

BOTH_SIDES = pytest.mark.parametrize("past", [False, True])
DATABASE = "weir-runs/w.1/provenance.db"

WIDTH = 200
STEP_BYTES = 54 * WIDTH
FITTING = ((4 << 20) - 100 * WIDTH) // STEP_BYTES  # the rest is for the variables' names


@contextmanager
def locked_run(weir, steps):
    """A task reads while the database is locked, and the runner meets all its reports at once."""
    run(ACTOR, "to=a.weir", f"wide={WIDTH - 1}", f"commit={steps}", "close")
    calls = f"touch=began await=1.open from=a.weir wide={WIDTH - 1} each=T touch=read detach"
    write(actor("reader", calls), shell("last", f"touch ended; {gate(2)}", depends=["reader"]))
    runner = weir.start("run", "w.cfg", preexec_fn=capped(60, 2))
    until(Path("began").exists)
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as database:
        until(lambda: database.execute("SELECT count(*) FROM attempts").fetchone()[0])
        database.execute("BEGIN").execute("SELECT * FROM reads").fetchall()
        runner.send_signal(signal.SIGSTOP)
        open_gate(1)
        until(Path("read").exists)
        runner.send_signal(signal.SIGCONT)
        until(Path("ended").exists)
        yield runner, database


def steps_recorded(weir, steps, loses_spool):
    """If the spool is emptied, only what the runner had queued can be recorded."""
    with locked_run(weir, steps) as (runner, database):
        (spool,) = Path("weir-runs/w.1/reports").glob("*/*")
        if loses_spool:
            os.truncate(spool, 0)
        database.execute("COMMIT")
        open_gate(2)
        runner.finish()
        counts = database.execute("SELECT step, count(*) FROM reads GROUP BY 1").fetchall()
    assert counts == [(step, WIDTH) for step in range(len(counts))]
    return len(counts)


def test_rows_that_fit_are_queued(weir):
    assert steps_recorded(weir, FITTING, loses_spool=True) == FITTING


def test_no_more_rows_are_queued(weir):
    queued = steps_recorded(weir, 5 * FITTING, loses_spool=True)
    assert FITTING <= queued <= (8 << 20) // STEP_BYTES + 2


def test_the_other_rows_wait_in_their_spool(weir):
    assert steps_recorded(weir, 5 * FITTING, loses_spool=False) == 5 * FITTING


def test_rows_that_are_left_behind_at_the_end_are_reported(weir):
    """The runner stops waiting for the database, which then takes what was queued after all."""
    with locked_run(weir, 5 * FITTING) as (runner, database):
        open_gate(2)
        runner.wait_for("provenance is held back")
        database.execute("COMMIT")
        errors = (runner.said + runner.communicate(timeout=PATIENCE)[1]).decode()
        (rows,) = database.execute("SELECT count(*) FROM reads").fetchone()
    assert (rows < 5 * FITTING * WIDTH) == ("until the run is resumed" in errors)


def test_a_step_whose_names_alone_fill_the_queue(weir):
    weir("run", write(actor("sim", "to=null: wide=60000 commit=1 close")), preexec_fn=capped(60, 2))
    query = "SELECT count(DISTINCT name) FROM samples JOIN names ON id = variable WHERE max = 1"
    with closing(sqlite3.connect(DATABASE)) as database:
        assert database.execute(query + " AND min = 0").fetchone() == (60000,)


def record(weir, calls):
    weir("run", write(actor("sim", f"to=null: {calls} commit=1 close")), preexec_fn=capped(60, 2))
    return prov("attributes", "null:")["attributes"]


@BOTH_SIDES
def test_attributes_of_a_destination(weir, past):
    assert len(record(weir, f"commit=1 crowd={65536 + past}")) == 65536
    assert ("first 65536 attributes" in Path("weir-runs/w.1/logs/sim.log").read_text()) == past


@BOTH_SIDES
def test_value_of_an_attribute(weir, past):
    """The zero byte that ends a text counts."""
    text = "x" * (4095 + past)
    (found,) = record(weir, f"commit=1 label={text}")
    assert (found["value"], found["cut"]) == (text, past)
