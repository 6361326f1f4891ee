"""Each notebook through ``mmlib run``, from a cold fit cache. Downloads and features are reused."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from benchmarks.harness import RESULTS, Row
from mmlib.cli.notebooks import find
from mmlib.core.locations import cache_folder

CACHE = RESULTS / "cache"


def _run(notebook: str, data: str) -> tuple[float, float]:
    """Seconds, and the peak of the summed resident memory of the command, the kernel and the workers."""
    command = [sys.executable, "-m", "mmlib", "run", notebook, "--data", data, "--out", str(RESULTS / data)]
    started, peak = time.perf_counter(), 0
    with (RESULTS / "notebooks.log").open("a") as log:
        process = psutil.Popen(command, env=os.environ | {"MMLIB_CACHE": str(CACHE)}, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
            time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak / 1e6


def rows(*names: str) -> Iterator[Row]:
    shutil.rmtree(CACHE, ignore_errors=True)
    CACHE.mkdir()
    for shelf in ("downloads", "features"):
        (cache_folder() / shelf).mkdir(parents=True, exist_ok=True)
        shutil.copytree(cache_folder() / shelf, CACHE / shelf)
    for path in find(names):
        demo, cold, warm = (_run(path.stem, data) for data in ("demo", "benchmarks", "benchmarks"))
        yield {
            "Notebook": path.stem,
            "Drawn scenes (s)": demo[0],
            "Benchmarks, cold (s)": cold[0],
            "Benchmarks, again (s)": warm[0],
            "MB, drawn / benchmarks": f"{demo[1]:,.0f} / {cold[1]:,.0f}",
        }
