"""Hand-made features from pixels. The drawn scenes, LabelMe and users' photos all come through here."""

from collections.abc import Sequence

import cv2
import numpy as np
from joblib import cpu_count
from PIL import Image

from mmlib.core.store import cached
from mmlib.core.threads import limit_threads, thread_map
from mmlib.datasets.gist import gist
from mmlib.datasets.sift import dense_sift, learn_codebook, nearest_codeword
from mmlib.datasets.types import Pictures

METRICS = {"DenseSift": "hellinger", "Rgb": "hellinger", "Lab": "hellinger", "Gist": "euclidean"}
COUNTS = "DenseSift"
type Features = dict[str, np.ndarray]
_CODEBOOK_PICTURES, _PATCHES_A_WORD = 400, 80


def _fitted(picture: Image.Image, side: int) -> Image.Image:
    """The picture with ``side`` as its longer side, and room for a few patches on the shorter."""
    width, height = (max(round(length * side / max(picture.size)), 32) for length in picture.size)
    return picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)


def _patches(picture: Image.Image) -> np.ndarray:
    return dense_sift(np.asarray(picture.convert("L")), stride=2 if max(picture.size) > 128 else 1)


def _histogram(pixels: np.ndarray, bins: list[int], ranges: list[int]) -> np.ndarray:
    return cv2.calcHist([pixels], [0, 1, 2], None, bins, ranges).ravel()


def describe(picture: Image.Image, codebook: np.ndarray, side: int = 256) -> Features:
    """One RGB picture's descriptors: codeword counts, two colour histograms, and Gist."""
    picture = _fitted(picture, side)
    rgb = np.asarray(picture)
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    np.clip(lab[..., 1:], 68, 187, out=lab[..., 1:])  # photographs rarely leave this range of a and b
    square = picture.convert("L").resize((side // 16 * 8,) * 2, Image.Resampling.BILINEAR)
    return {
        "DenseSift": np.bincount(nearest_codeword(_patches(picture), codebook), minlength=len(codebook)),
        "Rgb": _histogram(rgb, [8, 8, 8], [0, 256] * 3),
        "Lab": _histogram(lab, [4, 11, 11], [0, 256, 68, 188, 68, 188]),
        "Gist": gist(np.asarray(square)),
    }


def _extract(pictures: Pictures, splits: list[list[str]], side: int, n_words: int) -> list[Features]:
    sample = np.random.default_rng(0).permutation(splits[0])[:_CODEBOOK_PICTURES].tolist()
    each = -(-n_words * _PATCHES_A_WORD // len(sample))

    def some_patches(number: int) -> np.ndarray:
        patches = _patches(_fitted(pictures(sample[number]), side))
        return np.random.default_rng(number).permutation(patches)[:each]

    with limit_threads(cpu_count()):
        codebook = learn_codebook(np.vstack(thread_map(some_patches, range(len(sample)))), n_words)
        rows = thread_map(lambda name: describe(pictures(name), codebook, side), sum(splits, []))
    edges = np.cumsum([len(ids) for ids in splits])[:-1]
    views = {view: np.split(np.array([row[view] for row in rows], np.float32), edges) for view in METRICS}
    return [{view: parts[i] for view, parts in views.items()} for i in range(len(splits))]


def hand_made(
    pictures: Pictures, *splits: Sequence[str] | np.ndarray, side: int = 256, n_words: int = 500
) -> list[Features]:
    """The ``views`` of each list of ids, cached. The codebook is learnt from the first list alone."""
    return cached(_extract, pictures, [[str(name) for name in ids] for ids in splits], side, n_words)
