"""``mmlib run``: check everything, execute the notebooks, and build their pages."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

import psutil
from joblib import effective_n_jobs

from mmlib.cli import outputs
from mmlib.cli.execute import execute
from mmlib.cli.notebooks import CONCLUSION, declared_parameters, find
from mmlib.datasets.user import read_path
from mmlib.experiments.parameters import convert, refuse_unknown
from mmlib.site.build import build_run


def _execute_all(notebooks: Mapping[Path, Mapping[str, Any]], out: Path, together: int) -> list[bool]:
    """Each notebook waits for its kernel on a thread, so an interrupt arrives here and not in papermill."""
    stopping = Event()
    with ThreadPoolExecutor(together) as pool:
        runs = [pool.submit(execute, path, values, out, together == 1, stopping) for path, values in notebooks.items()]
        try:
            while not all(run.done() for run in runs):
                time.sleep(0.1)  # on Windows, Ctrl-C does not end a wait for a lock
        except KeyboardInterrupt:
            stopping.set()
            logging.disable()  # the libraries would report each kernel's death
            pool.shutdown(wait=False, cancel_futures=True)
            while not all(run.done() for run in runs):
                for process in psutil.Process().children(recursive=True):  # the kernels and their workers
                    with suppress(psutil.Error):
                        process.terminate()
                time.sleep(0.1)
            raise
    return [run.result() for run in runs]


def run(wanted: Sequence[str], given: Mapping[str, Any], pages: bool = True) -> int:
    """Run the notebooks with the given parameters, and return the exit status."""
    declared = {path: declared_parameters(path) for path in find(wanted)}
    valid = [name for names in declared.values() for name in names]
    refuse_unknown(given, dict.fromkeys([*valid, "jobs", "scheduler"]))  # a notebook without grids ignores these two
    parameters = convert({"data": "demo", **given})
    if Path(parameters["data"]).is_absolute():
        read_path(Path(parameters["data"]))
    if parameters.get("scheduler"):
        from mmlib.experiments.cluster import check_reachable

        check_reachable(parameters["scheduler"])
    out = outputs.claim_folder(parameters["data"], parameters.get("out"), declared)
    for name in ("MMLIB_CACHE", "MMLIB_MIRROR"):  # a kernel works in its notebook's folder
        if (place := os.environ.get(name)) and "://" not in place:
            os.environ[name] = str(Path(place).expanduser().absolute())

    # Grids on the drawn scenes are too short to repay starting workers, so whole notebooks run side by side.
    together = 1
    if parameters["data"] == "demo":
        together = min(effective_n_jobs(parameters.get("jobs", -1)), len(declared))
        parameters["jobs"] = 1

    notebooks = {path: {k: v for k, v in parameters.items() if k in names} for path, names in declared.items()}
    last = {path: notebooks.pop(path) for path in declared if path.stem == CONCLUSION}
    succeeded = _execute_all(notebooks, out, together) + _execute_all(last, out, 1)
    if pages and any(succeeded):
        print(f"Pages: {build_run(out, outputs.executed(out))}")
    return 0 if all(succeeded) else 1
