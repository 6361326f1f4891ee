"""Finding settings that were chosen at the edge of their grid, where a wider grid might have done better."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from mmlib.experiments.selection import varied

FLAT = 0.005  # of a score between 0 and 1


def open_edges(choice: Mapping[Any, Any], natural: Mapping[str, float], flat: float = FLAT) -> Iterator[str]:
    """In words, each setting at which one row of ``best`` or ``choose`` ends its grid while the score still rises.

    The score is flat if some candidate with the next value comes within ``flat`` of the winner. A setting cannot go
    beyond 0, nor beyond its value in ``natural``.
    """
    tried = [(model, score) for model, score in choice["tried"] if type(model) is type(choice["model"])]
    for name in varied(choice["model"], [model for model, _ in tried]):
        value, scores = choice["model"].get_params()[name], [(one.get_params().get(name), at) for one, at in tried]
        numeric = all(isinstance(other, Real) and not isinstance(other, bool) for other, _ in scores)
        if not numeric or value in (0, natural.get(name)):
            continue
        others = sorted({other for other, _ in scores} - {value})
        if not others or others[0] < value < others[-1]:
            continue
        beside = others[0] if value < others[0] else others[-1]
        rise = choice["score"] - np.fmax.reduce([score for other, score in scores if other == beside])
        if rise > flat:
            yield f"{name} {value:g} is at the edge of its grid, and scores {rise:.3f} more than {beside:g}"
