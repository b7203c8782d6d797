"""Independent jobs on all of this process's cores."""

import ctypes
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Thread

import psutil
from threadpoolctl import ThreadpoolController

# glibc's M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, M_TOP_PAD and M_ARENA_MAX: what is kept is shared by all threads.
KEEP_MEMORY = {-3: 2**25, -1: 2**28, -2: 2**26, -8: 1}


def cores() -> int:
    """The cores that this process may use. Ray tells its actors their share through OMP_NUM_THREADS."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return int(os.environ.get("OMP_NUM_THREADS") or allowed)


def in_threads[Argument, Result](work: Callable[[Argument], Result], jobs: Iterable[Argument]) -> list[Result]:
    """`map`, in order. NumPy, SciPy and torch release the interpreter lock while they compute."""
    _keep_memory()
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, jobs))


def in_blocks[Argument, Result](
    work: Callable[[Sequence[Argument]], Result], jobs: Sequence[Argument], size: int
) -> list[Result]:
    """`in_threads`, with up to `size` jobs to a call."""
    return in_threads(work, (jobs[start : start + size] for start in range(0, len(jobs), size)))


@cache
def _keep_memory() -> None:
    """Otherwise glibc hands every large array back to the system, and pays page faults to get it again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting, size in KEEP_MEMORY.items():
            mallopt(setting, size)


@cache
def _libraries() -> ThreadpoolController:
    """BLAS must not start threads of its own under ours."""
    return ThreadpoolController()


def in_background[Result](work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread can be abandoned: it does not keep the process alive."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
