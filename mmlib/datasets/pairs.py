"""From a data set to pairs: an image, a text and their keywords. Explained in ``05_cross_modal``."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmlib.core.errors import DataError
from mmlib.core.retrieval import unit_length
from mmlib.datasets.types import Dataset

N_KEYWORDS = 38  # as in MIRFlickr-25K
MOST_QUERIES = 5000  # every query ranks every item
_WIDEST = 1024  # a wider descriptor goes through a kernel map first

type Rows = tuple[np.ndarray, np.ndarray]
type Mapper = Callable[[Dataset], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, repr=False)
class Pairs:
    """The training then the test pairs of ``data``, and the (training rows, test rows) of each split."""

    data: Dataset
    title: str
    X: np.ndarray  #: pairs x image features
    T: np.ndarray  #: pairs x text features, which ``words`` names
    Y: np.ndarray  #: pairs x ``keywords``, 0/1
    ids: np.ndarray
    keywords: list[str]
    words: list[str]
    splits: list[Rows]
    sources: dict[str, str]  #: what the image features, the text and the keywords are

    def describe(self) -> str:
        fit, held = self.splits[0]
        parts = "; ".join(f"{name}: {source}" for name, source in self.sources.items())
        draws = f"{len(self.splits)} random draws of " if len(self.splits) > 1 else ""
        return f"{self.title}: {draws}{len(fit):,} training and {len(held):,} test pairs. {parts}."


def _both(data: Dataset, field: str) -> np.ndarray:
    return np.concatenate([getattr(split, field) for split in (data.train, data.test)])


def _words(data: Dataset, by_category: bool) -> tuple[np.ndarray, list[str], np.ndarray, list[str], dict[str, str]]:
    """Keywords and texts with their names. What the data lacks is cut from its tags, by training frequency."""
    tags, names = _both(data, "tags"), np.array(data.vocabulary, dtype=object)
    order = np.argsort(-data.train.tags.sum(axis=0, dtype=np.int64), kind="stable")
    has_text = data.train.text is not None
    if by_category:
        count, keywords, kind = 0, data.categories, "the category"
        Y = np.eye(len(keywords), dtype=np.uint8)[_both(data, "category")]
    else:
        count = min(N_KEYWORDS, len(order) if has_text else len(order) // 2)
        if not count:
            raise DataError(f"{data.title} has no texts, so this chapter needs at least 2 tags to cut them from.")
        Y, keywords, kind = tags[:, order[:count]], list(names[order[:count]]), f"the {count} commonest tags"
    if has_text:
        T = _both(data, "text")
        words, text = data.text_vocabulary or [f"feature {j + 1}" for j in range(T.shape[1])], "its own"
    else:
        rest = np.sort(order[count:][:_WIDEST])
        T, words, text = tags[:, rest], list(names[rest]), f"{len(rest)} {'other ' if count else ''}tags"
    return np.ascontiguousarray(Y), keywords, T.astype(np.float32), words, {"text": text, "keywords": kind}


def _pairs(data: Dataset, kernel_map: Mapper, view: str | None, by_category: bool, unit: bool) -> Pairs:
    Y, keywords, T, words, sources = _words(data, by_category)
    rows = np.flatnonzero(Y.any(axis=1))  # as in the thesis's data, every pair has a keyword
    fit, held = rows[rows < len(data.train)], rows[rows >= len(data.train)]
    if len(fit) < 8 or len(held) < 2:
        raise DataError(
            f"This chapter needs 8 training and 2 test images with a keyword ({sources['keywords']}), "
            f"but {data.title} has {len(fit)} and {len(held)}."
        )
    held = np.sort(np.random.default_rng(0).permutation(held)[:MOST_QUERIES])
    X = np.vstack((data.train.views[view], data.test.views[view]) if view else kernel_map(data))
    if unit:
        X, T = unit_length(X), unit_length(T)
    sources = {"Images": view or f"a kernel map of {', '.join(data.metrics)}"} | sources
    return Pairs(data, data.title, X, T, Y, _both(data, "ids"), keywords, words, [(fit, held)], sources)


def retrieval_pairs(data: Dataset, kernel_map: Mapper, unit: bool = True) -> Pairs:
    """Pairs for ranking texts and images, in the data's own split. The keyword is the category, if there is one.

    The images are Gist, or the only descriptor if it is narrow, or else the training and test features that
    ``kernel_map(data)`` returns. With ``unit``, every image and text is scaled to length 1.
    """
    (first, width), *others = ((name, view.shape[1]) for name, view in data.train.views.items())
    view = "Gist" if "Gist" in data.metrics else first if not others and width <= _WIDEST else None
    return _pairs(data, kernel_map, view, data.train.category is not None, unit)


def keyword_pairs(data: Dataset, kernel_map: Mapper, unit: bool = True) -> Pairs:
    """Pairs for predicting keywords, which are the commonest tags. The images are always ``kernel_map(data)``."""
    return _pairs(data, kernel_map, None, False, unit)
