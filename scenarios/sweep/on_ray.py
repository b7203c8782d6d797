"""A child of the launcher: a pool's jobs as Ray tasks, each of which starts once those that it needs are done."""

import os
import pickle
from collections import Counter
from math import ceil
from typing import Any

import ray
from ray.exceptions import RayError
from rich.console import Console

from common.errors import RunError
from common.parallel import cores
from scenarios.runner.child import Order, take_order
from scenarios.sweep.pool import announce, attempt

OBJECT_STORE_BYTES = 2**27  # Results are small: models and data travel as files.


def share_of_cores(machines: list[int], jobs: int, at_once: int | None) -> int:
    """Enough for each job to leave no core idle, and to keep to `at_once`."""
    total = sum(machines)
    return min(max(total // jobs, ceil(total / (at_once or total))), max(machines))


def do_all(order: Order, console: Console) -> dict[str, Any]:
    jobs, at_once = order.subject
    machines = order.join_cluster() if order.ray_address else [cores()]
    if not order.ray_address:
        ray.init(num_cpus=cores(), object_store_memory=OBJECT_STORE_BYTES, include_dashboard=False)

    @ray.remote
    def task(work: bytes, threads: int, *earlier: object) -> Any:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        return attempt(lambda: pickle.loads(work)(), *earlier)

    stages, started = Counter(stage for _, stage, _ in jobs.values()), dict[str, Any]()
    for title, (work, stage, after) in jobs.items():
        share = share_of_cores(machines, stages[stage], at_once)
        started[title] = task.options(num_cpus=share).remote(work, share, *(started[each] for each in after))
    waiting, outcomes = {future: title for title, future in started.items()}, {}
    while waiting:
        [future], _ = ray.wait(list(waiting))
        title = waiting.pop(future)
        try:
            outcomes[title] = ray.get(future)
        except RayError as error:
            outcomes[title] = RunError(f"its process was lost ({type(error).__name__}): see {order.log}")
        announce(console, title, outcomes, len(jobs))
    return {title: outcomes[title] for title in jobs}


if __name__ == "__main__":
    order, terminal = take_order()
    order.carry_out(lambda: do_all(order, terminal))
