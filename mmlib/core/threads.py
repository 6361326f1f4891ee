"""One way to use several cores: threads over blocks, as many as BLAS is allowed.

``threadpoolctl.threadpool_limits`` and ``OMP_NUM_THREADS`` therefore govern all of mmlib. Kernels are
compiled with ``nogil=True`` and blocks do not depend on the thread count, so neither do results.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import LibController, ThreadpoolController, register, threadpool_limits


def _first_limit() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or os.process_cpu_count() or 1


class _OwnLimit(LibController):
    """mmlib's own limit, which threadpoolctl sets and restores as it does a BLAS's. It cannot see Apple's Accelerate.

    threadpoolctl ties each limit to a loaded library, so this one names NumPy's core.
    """

    user_api, internal_api, filename_prefixes = "blas", "mmlib", ("_multiarray_umath",)
    limit = _first_limit()

    def get_num_threads(self) -> int:
        return _OwnLimit.limit

    def set_num_threads(self, num_threads: int) -> None:
        _OwnLimit.limit = num_threads

    def get_version(self) -> None:
        return None


register(_OwnLimit)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def limit_threads(n: int) -> threadpool_limits:
    """Limit BLAS, OpenMP and mmlib to ``n`` threads from now on, or for the length of a ``with`` block."""
    return threadpool_limits(n)


def thread_count() -> int:
    """The number of threads that mmlib may use now."""
    return min((library["num_threads"] for library in _blas().info()), default=1)


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on threads that each use single-threaded BLAS."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` items that cover ``range(n)``."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
