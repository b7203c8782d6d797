import os

import pytest

from common.errors import InputError, RunError
from common.parallel import cores
from scenarios.sweep.on_ray import share_of_cores
from scenarios.sweep.pool import Job, Pool, raise_failures


@pytest.mark.parametrize("at_once", [1, 2], ids=["in this process", "on Ray"])
def test_a_job_waits_for_those_that_it_needs_and_a_failure_stops_only_those_that_need_it(tmp_path, at_once):
    def refuse():
        raise InputError("no labels")

    jobs = {
        "write": Job(lambda: (tmp_path / "word").write_text("shared"), "first"),
        "refuse": Job(refuse, "first"),
        "read": Job(lambda: ((tmp_path / "word").read_text(), os.getpid(), cores()), "second", ("write",)),
        "stopped": Job(lambda: (tmp_path / "word").unlink(), "second", ("read", "refuse")),
        "crash": Job(lambda: 1 / 0, "second"),
    }
    outcomes = Pool(at_once, quiet=True).do(jobs, tmp_path / "ray.log")
    word, process, threads = outcomes["read"]
    assert (word, process == os.getpid()) == ("shared", at_once == 1)
    assert threads == (cores() if at_once == 1 else (cores() + 1) // 2)
    assert (tmp_path / "word").exists()
    with pytest.raises(RunError, match=r"(?s)^refuse; stopped: no labels\ncrash: .*ZeroDivisionError"):
        raise_failures(outcomes)


@pytest.mark.parametrize(
    ("machines", "jobs", "at_once", "share"),
    [([2], 6, None, 1), ([16], 3, None, 5), ([16], 100, 7, 3), ([4, 4], 1, None, 4)],
)
def test_cores_are_divided_among_the_jobs(machines, jobs, at_once, share):
    assert share_of_cores(machines, jobs, at_once) == share
