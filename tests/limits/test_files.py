import json

import pytest
from limits import QUICK, try_both_sides
from monitoring import job_entry, lustre, values


@pytest.mark.parametrize("name", QUICK)
def test_limit(name):
    try_both_sides(*QUICK[name], seconds=10)


def sample(weir):
    done = weir("mon", "sample", "--root", "n")
    return values(json.loads(done.stdout)), done.stderr


def test_a_name_in_the_monitor(weir):
    jobs = {"a" * 255: "a" * 255, "b" * 256: "b" * 255, "c" * 40_000: "c" * 255, "d": "d"}
    lustre("n", "mdt/f-MDT0000/job_stats", "".join(job_entry(job, 5) for job in jobs))
    found, warnings = sample(weir)
    assert {key[2] for key in found} == set(jobs.values()) and not warnings


def test_a_line_of_a_statistics_file(weir):
    def line(name, length):
        return f"{name} 7 samples [bytes] 1 9".ljust(length - 2) + "42\r\n"

    # Nor is the end of a line that is too long taken for another.
    text = line("fits", 32768) + line("long", 32769) + "x" * 32770 + line("end", 99) + line("b", 99)
    lustre("n", "obdfilter/f-OST0000/stats", text)
    found, warnings = sample(weir)
    assert {key[3]: v for key, v in found.items() if "samples" not in key[3]} == {
        "fits": 42,
        "b": 42,
    }
    assert "stats:2: " in warnings
