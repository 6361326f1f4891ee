"""Timing and peak memory. Ours and each peer's job run alike: in a fresh process, on the same threads."""

import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

RESULTS = Path(__file__).resolve().parents[1] / "runs" / "bench"
type Row = dict[str, Any]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float
    quality: Any


@dataclass(frozen=True)
class Comparison:
    """One row of the peers' table. ``target`` is the speed-up that we aim for; None aims at quality."""

    job: str
    peer: str
    quality: str  # what the two quality figures are
    ours: Measurement
    theirs: Measurement
    target: float | None = 2.0


def _peak_mb() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # getrusage would report the parent's peak, which a new process inherits there
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS counts bytes


def _measure(prepare: Callable[..., Any], arguments: tuple[Any, ...]) -> Measurement:
    job, judge = prepare(*arguments)
    times: list[float] = []
    while len(times) < 3 and sum(times) < 4:
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return Measurement(min(times), _peak_mb(), judge(result))


def measure(prepare: Callable[..., Any], *arguments: Any) -> Measurement:
    """Time a job: the best of up to three runs, or one run if it takes over four seconds.

    ``prepare(*arguments)`` is a module's function. It loads data, loads compiled kernels by a tiny call, and
    returns ``(job, judge)``: ``job()`` is timed, and ``judge`` turns its result into a quality figure.
    """
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, prepare, arguments).result()
