"""Rows of the benchmark, and the two ways of timing: calls in turn, and whole processes."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uie_ros.errors import UieError

Call = Callable[[Any], Any]


@dataclass(frozen=True)
class Row:
    case: str
    ours_ms: float | None = None
    baseline: str = ""
    baseline_ms: float | None = None
    note: str = ""


def race(calls: Sequence[Call], inputs: Sequence[Any], rounds: int) -> list[float]:
    """Median milliseconds after a first round. The calls take turns, so a busy moment slows all."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(1 + rounds):
        for call, taken in zip(calls, seconds, strict=True):
            for one in inputs:
                started = time.perf_counter()
                call(one)
                taken.append(time.perf_counter() - started)
    return [1000 * float(np.median(taken[-len(inputs) * max(rounds, 1) :])) for taken in seconds]


def peak_mb(status: str) -> float:
    """From the text of /proc/PID/status. `getrusage` starts a child at its parent's peak."""
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def run_python(program: str, *arguments: object) -> tuple[float, float]:
    """A new process's milliseconds and peak megabytes."""
    ending = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()));"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", ending + program, *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise UieError(done.stderr.strip().rpartition("\n")[2].removeprefix("error: "))
    return 1000 * (time.perf_counter() - started), peak_mb(done.stdout)
