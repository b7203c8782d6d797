"""Child processes that cannot outlive us."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psutil

PR_SET_PDEATHSIG = 1
GRACE_S = 10


@contextmanager
def child(command: Sequence[object], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block, as does all that it starts. If we are killed, Linux tells it to stop."""
    end_with_us = partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, signal.SIGTERM)
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, preexec_fn=end_with_us, **options)
    try:
        yield process
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_S)
        finally:
            end_session(process.pid)


def end_session(session: int) -> None:
    """Kill every process of one session but this one. Ray gives its workers process groups of their own."""
    members = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            if process.pid != os.getpid() and os.getsid(process.pid) == session:
                process.kill()
                members.append(process)
    psutil.wait_procs(members, timeout=3)
