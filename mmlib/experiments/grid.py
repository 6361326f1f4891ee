"""The one grid runner: every long computation of the book goes through it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from types import GeneratorType
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from mmlib.core.fingerprint import digest
from mmlib.core.reuse import IN_GRID
from mmlib.core.store import Shelf
from mmlib.core.threads import limit_threads


def combinations(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Every combination of the given settings, the last one varying fastest."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def _run_case(task: Callable[..., Any], key: str, arguments: Mapping[str, Any]) -> tuple[str, Any]:
    with limit_threads(1), IN_GRID.set(True):  # the same arithmetic, whatever the number of jobs
        result = task(**arguments)
        return key, list(result) if isinstance(result, GeneratorType) else result


def _locally(job: Callable[..., Any], cases: Mapping[str, Mapping[str, Any]], jobs: int) -> Iterator[tuple[str, Any]]:
    # Copy-on-write maps let the workers share the data, and still look like ordinary arrays.
    workers = Parallel(jobs if len(cases) > 1 else 1, return_as="generator_unordered", batch_size=1, mmap_mode="c")
    return workers(delayed(job)(key, arguments) for key, arguments in cases.items())


def run_grid(
    task: Callable[..., Any],
    cases: Sequence[Mapping[str, Any]],
    shared: Mapping[str, Any] | None = None,
    *,
    jobs: int = -1,
    scheduler: str = "",
    progress: bool = True,
) -> list[Any]:
    """``[task(**shared, **case) for case in cases]``, in parallel and cached. What a task yields becomes a list.

    Each result is stored as it arrives, under a key made of the arguments and the code, so an interrupted run
    resumes and a code change never serves a stale fit. Put slow cases first. ``task`` must take its seeds from its
    arguments.
    """
    calls = [dict(**shared or {}, **case) for case in cases]
    values = {id(value): value for call in calls for value in call.values()}
    digests = {identity: digest(value) for identity, value in values.items()}
    shelf, code = Shelf("fits"), digest(task)
    keys = [digest((code, sorted((name, digests[id(value)]) for name, value in call.items()))) for call in calls]
    results, missing = {}, {}
    for key, call in dict(zip(keys, calls, strict=True)).items():
        try:
            results[key] = shelf[key]
        except KeyError:
            missing[key] = call
    if missing and scheduler:
        from mmlib.experiments.cluster import connect

        finished = connect(scheduler).run(partial(_run_case, task), missing, digests)
    else:
        finished = _locally(partial(_run_case, task), missing, jobs)
    label = getattr(task, "__name__", "grid")
    for key, result in tqdm(finished, label, len(missing), leave=False, delay=3, disable=not progress, file=sys.stderr):
        shelf[key] = results[key] = result
    return [results[key] for key in keys]
