"""A Dask cluster behind the grid runner. Workers need no shared disk: the cache stays with the caller."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from mmlib.core.errors import ParameterError
from mmlib.core.fingerprint import requirements, versions

CONNECT_SECONDS, WORKER_SECONDS = 5, 600
_MOST_LOSSES = 3


def _client(address: str) -> Any:
    if find_spec("distributed") is None:
        raise ParameterError('A scheduler needs the cluster extra: pip install ".[cluster]" in the checkout.')
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ParameterError(
            f"Could not reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`, "
            "give its address as tcp://HOST:PORT, or leave the scheduler out to run on this machine."
        ) from None


def check_reachable(address: str) -> None:
    """Fail now, and clearly, rather than in the middle of a notebook."""
    _client(address).close()


def _unbox(job: SimpleNamespace, name: str, /, **boxes: SimpleNamespace) -> SimpleNamespace:
    """Everything travels inside plain objects: Dask rebuilds lists and dictionaries, and loses named tuples."""
    return SimpleNamespace(value=job.value(name, {argument[1:]: box.value for argument, box in boxes.items()}))


class Cluster:
    """A connection that remembers which data the workers already hold."""

    def __init__(self, address: str) -> None:
        self.client = _client(address)
        self._sent: dict[str, Any] = {}
        logging.getLogger("distributed.client").setLevel(logging.ERROR)

    def _check_workers(self, work: Any) -> None:
        """Wait for a worker, and refuse other code than ours: its results would be cached as our own.

        A library that a worker lacks cannot change a result. If a task does import it, that error names it.
        """
        self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        files, libraries = requirements(work)
        for worker, theirs in self.client.run(versions, [*files, *libraries], on_error="return").items():
            if not isinstance(theirs, dict):
                raise ParameterError(f"The worker {worker} cannot run this version of mmlib: {theirs!r}.")
            found = [
                f"{theirs[name]} in place of {ours or 'none'}"
                for name, ours in libraries.items()
                if theirs[name] not in (ours, "")
            ]
            found += [f"{'another' if theirs[name] else 'no'} {name}" for name in files if theirs[name] != files[name]]
            if found:
                raise ParameterError(f"The worker {worker} has {', '.join(sorted(found))}. Restart it on our versions.")

    def _box(self, value: Any, key: str) -> Any:
        """A large value travels once, to every worker, and again only if it has died with them."""
        from dask.sizeof import sizeof

        box = SimpleNamespace(value=value)
        if sizeof(value) < 10_000:
            return box
        if key not in self._sent or self._sent[key].status != "finished":
            (self._sent[key],) = self.client.scatter([box], broadcast=True, hash=False)
        return self._sent[key]

    def run(
        self, job: Callable[..., Any], cases: Mapping[str, Mapping[str, Any]], digests: Mapping[int, str]
    ) -> Iterator[Any]:
        """Each ``job(key, arguments)`` as it finishes. ``digests`` has each argument's, by its identity."""
        from distributed import as_completed

        waiting, boxed = dict(cases), SimpleNamespace(value=job)
        self._check_workers((job, list({id(v): v for case in cases.values() for v in case.values()}.values())))
        for _ in range(1 + _MOST_LOSSES):
            futures = {}
            for key, case in waiting.items():
                # The underscore keeps an argument's name apart from submit's own.
                boxes = {f"_{name}": self._box(value, digests[id(value)]) for name, value in case.items()}
                futures[self.client.submit(_unbox, boxed, key, pure=False, **boxes)] = key
            for future in as_completed(futures, loop=self.client.loop):
                with suppress(CancelledError):  # the only copy of its data died with a worker
                    yield future.result().value
                    del waiting[futures[future]]
            if not waiting:
                return
        raise ParameterError(f"The cluster lost a grid's data {1 + _MOST_LOSSES} times. Do its workers lack memory?")


connect = cache(Cluster)
