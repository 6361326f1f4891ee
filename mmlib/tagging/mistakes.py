"""Simulated slips of a person who tags photos."""

import numpy as np

from mmlib.datasets.corruption import add_noise


def spoil(Y: np.ndarray, share: float, seed: int = 0) -> np.ndarray:
    """Hide one tag of a random ``share`` of the photos, and give as many others one wrong tag.

    A photo's only tag is never hidden.
    """
    rng, spoilt = np.random.default_rng(seed), Y.copy()
    count, order = int(np.ceil(share * len(Y))), rng.permutation(len(Y))
    wronged, others = order[:count], order[count:]
    robbed = others[Y[others].sum(axis=1) > 1][:count]
    spoilt[robbed, (rng.random((len(robbed), Y.shape[1])) * Y[robbed]).argmax(axis=1)] = 0
    spoilt[wronged] = add_noise(Y[wronged], 1, seed)
    return spoilt
