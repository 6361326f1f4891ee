"""Steps that several fits of a grid have in common, such as one neighbour search for all deletion rates.

Outside a grid nothing is kept, so an estimator on its own holds no hidden memory.
"""

import pickle
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from mmlib.core.fingerprint import digest

IN_GRID = ContextVar("in_grid", default=False)
_MOST_BYTES = 400_000_000  # a process
_kept: dict[str, bytes] = {}  # oldest first; pickled, so that no fit can change another's arrays
_lock = threading.Lock()


def reused[Result](step: Callable[..., Result], *arguments: Any) -> Result:
    """``step(*arguments)``, or an earlier result for equal arguments. ``step`` must depend on nothing else."""
    if not IN_GRID.get():
        return step(*arguments)
    key = digest((step, arguments))
    if content := _kept.get(key):
        return pickle.loads(content)
    result = step(*arguments)
    with _lock:
        _kept[key] = pickle.dumps(result)
        while sum(map(len, _kept.values())) > _MOST_BYTES:
            del _kept[next(iter(_kept))]
    return result
