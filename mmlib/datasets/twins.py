"""Finding near-duplicates: a burst, a crop or a second copy. A test on such twins of training images flatters a model.

A *group* is a number that an image shares with its near-duplicates: the row of the first of them.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from joblib import cpu_count
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from mmlib.core.checks import dense
from mmlib.core.distances import Space
from mmlib.core.neighbours import search
from mmlib.core.store import cached
from mmlib.core.threads import limit_threads, thread_map
from mmlib.datasets.types import Pictures, Split

_SIDE, _SMALL, _CANDIDATES = 192, 48, 8
#: Twins correlate this well once aligned, and their matched corners times that correlation reach the evidence.
_CORRELATION, _EVIDENCE = 0.3, 10
_COPY = 0.9  # a correlation that needs no corners
_NARROW = 20  # with fewer features than this, equal rows may be a coincidence


class _Look(NamedTuple):
    small: np.ndarray  #: a thumbnail
    corners: np.ndarray  #: their places
    patterns: np.ndarray | None  #: their ORB descriptors


def _look(picture: Image.Image) -> _Look:
    grey = np.asarray(picture.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    corners, patterns = cv2.ORB_create(300, nlevels=3, edgeThreshold=16, fastThreshold=5).detectAndCompute(grey, None)
    small = np.asarray(picture.resize((_SMALL, _SMALL), Image.Resampling.BOX))
    return _Look(small, np.array([corner.pt for corner in corners], np.float32), patterns)


def _alignment(a: _Look, b: _Look) -> tuple[np.ndarray, int]:
    """The shift, turn and zoom of a's thumbnail on which most matched corners agree, and how many do."""
    usable = a.patterns is not None and b.patterns is not None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(a.patterns, b.patterns) if usable else []
    if len(matches) >= _EVIDENCE:
        mine, theirs = np.array([(match.queryIdx, match.trainIdx) for match in matches]).T
        motion, agree = cv2.estimateAffinePartial2D(a.corners[mine], b.corners[theirs], None, cv2.RANSAC, 4, 200)
        if motion is not None and agree.sum() >= _EVIDENCE:
            return motion * [1, 1, _SMALL / _SIDE], int(agree.sum())
    return np.eye(2, 3), 0


def _detail(look: _Look) -> np.ndarray:
    """The thumbnail less its blur. It is clipped, so that a bright logo weighs no more than its area."""
    return np.clip(look.small - cv2.GaussianBlur(look.small.astype(np.float32), (0, 0), 2), -4, 4)


def _likeness(a: _Look, b: _Look) -> float:
    """The correlation of two pictures' detail if they are twins, and otherwise 0."""
    motion, corners = _alignment(a, b)
    overlap = cv2.warpAffine(np.ones((_SMALL, _SMALL), np.float32), motion, (_SMALL, _SMALL)) > 0.99
    first = cv2.warpAffine(_detail(a), motion, (_SMALL, _SMALL))[overlap].ravel()
    second = _detail(b)[overlap].ravel()
    correlation = float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1))
    alike = correlation >= _COPY or (correlation >= _CORRELATION and corners * correlation >= _EVIDENCE)
    return correlation if alike and overlap.mean() > 0.5 else 0


def _grouped(n: int, pairs: Iterable[Sequence[int]]) -> np.ndarray:
    """Join pairs in order. No group outgrows a third of the images, so a fixed camera leaves some to test on."""
    sets = DisjointSet(range(n))
    for a, b in pairs:
        if sets.subset_size(a) + sets.subset_size(b) <= n // 3:
            sets.merge(a, b)
    _, first, group = np.unique([sets[row] for row in range(n)], return_index=True, return_inverse=True)
    return first[group]


def _find(pictures: Pictures, ids: list[str]) -> np.ndarray:
    with limit_threads(cpu_count()):
        looks = thread_map(lambda name: _look(pictures(name)), ids)
        colours = [cv2.calcHist([look.small], [0, 1, 2], None, [6] * 3, [0, 256] * 3).ravel() for look in looks]
        layouts = [cv2.resize(look.small, (4, 4), interpolation=cv2.INTER_AREA).ravel() for look in looks]
        space = Space(np.hstack([colours, layouts]), ((6**3, "hellinger"), (48, "hellinger")))
        # Each picture is compared with those of the nearest colours, and with the next two by name.
        nearest = search(space, None, _CANDIDATES).indices.tolist()
        pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}
        compared = sorted(pairs | {(row, row + step) for step in (1, 2) for row in range(len(ids) - step)})
        likeness = np.array(thread_map(lambda pair: _likeness(looks[pair[0]], looks[pair[1]]), compared))
    return _grouped(len(ids), (compared[i] for i in np.argsort(-likeness, kind="stable") if likeness[i]))


def picture_groups(pictures: Pictures, ids: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each picture's group, from its content. Cached."""
    return cached(_find, pictures, [str(name) for name in ids])


def row_groups(*splits: Split) -> np.ndarray:
    """The groups of the splits' images where there are only features: those whose rows are equal in every view."""
    n, first = sum(map(len, splits)), dict[int, int]()
    if sum(view.shape[1] for view in splits[0].views.values()) < _NARROW:
        return np.arange(n)
    rows = ([dense(view[[row]], "") for view in split.views.values()] for split in splits for row in range(len(split)))
    return _grouped(n, ((first.setdefault(hash(np.hstack(row).tobytes()), i), i) for i, row in enumerate(rows)))
