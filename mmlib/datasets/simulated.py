"""A simulated collection of any size. It is for timing only: no accuracy is read from it."""

import numpy as np
from scipy import sparse

from mmlib.core.threads import blocks

_THEMES, _THEME_LABELS, _DRAWS = 500, 40, 8


def simulate(n_images: int, n_labels: int, n_dimensions: int, seed: int = 0) -> tuple[np.ndarray, sparse.csr_array]:
    """Simulated features and tags, with about seven tags per image and a long tail (Zipf's law).

    Each image has a theme, which shifts its features a little and supplies half of its tags. The features
    have full rank, so that no search can profit from few effective dimensions.
    """
    rng = np.random.default_rng(seed)
    popularity = 1 / np.arange(5, n_labels + 5)
    popularity /= popularity.sum()
    theme = rng.integers(_THEMES, size=n_images)
    own = rng.choice(n_labels, (_THEMES, _THEME_LABELS), p=popularity)
    themed = own[theme[:, None], rng.integers(_THEME_LABELS, size=(n_images, _DRAWS // 2))]
    labels = np.hstack([themed, rng.choice(n_labels, themed.shape, p=popularity)])
    rows = np.repeat(np.arange(n_images), _DRAWS)
    Y = sparse.csr_array((np.ones(labels.size, bool), (rows, labels.ravel())), shape=(n_images, n_labels))
    X = rng.random((n_images, n_dimensions), dtype=np.float32)
    shifts = rng.random((_THEMES, n_dimensions), dtype=np.float32) * np.float32(0.4)
    for block in blocks(n_images, 1024):
        X[block] += shifts[theme[block]]
    return X, Y
