"""Watches a farm from a thread, while the benchmark keeps it busy."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from lib.processes import memory_bytes

Sample = TypeVar("Sample")


@contextmanager
def sampling(take_sample: Callable[[], Sample], step_s: float) -> Iterator[list[Sample]]:
    samples: list[Sample] = []
    is_over = threading.Event()

    def sample_until_over() -> None:
        samples.append(take_sample())
        while not is_over.wait(step_s):
            samples.append(take_sample())

    with ThreadPoolExecutor(1) as pool:
        sampler = pool.submit(sample_until_over)
        try:
            yield samples
        finally:
            is_over.set()
        sampler.result()


def restart_peak(pid: int) -> int:
    """Has VmHWM count from now, and returns the present RSS."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return memory_bytes(pid, "VmRSS")


def own_children_bytes(pid: int) -> int:
    """The memory of a process's descendants that run its own program, as a worker's do for part of a job. The
    program's code is left out, since they share it."""
    program = os.readlink(f"/proc/{pid}/exe")
    family, total = [pid], 0
    for member in family:
        with suppress(OSError):  # it has just ended
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                family += map(int, children.read_text().split())
            if member != pid and os.readlink(f"/proc/{member}/exe") == program:
                total += memory_bytes(member, "RssAnon")
    return total
