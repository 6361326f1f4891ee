"""What ``mmlib.load`` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from mmlib.core.errors import DataError
from mmlib.core.groups import leaders

if TYPE_CHECKING:
    from PIL.Image import Image

COUNTS = "codeword counts"  #: a view for topic models alone: the counts of a descriptor that other models get scaled


class Pictures(Protocol):
    """Opens a picture in RGB by its id. It must pickle, and its pickle must change when the pictures do."""

    def __call__(self, image_id: str) -> Image: ...


@dataclass(frozen=True, repr=False)
class Split:
    """The training or the test images. Every array has one row per image."""

    ids: np.ndarray  #: names, as strings
    tags: np.ndarray  #: images x tags, 0/1 in uint8
    views: dict[str, np.ndarray]  #: images x dimensions in float32, one entry per descriptor
    text: np.ndarray | None = None  #: images x text features, where each image comes with a text
    category: np.ndarray | None = None  #: indices into ``Dataset.categories``
    groups: np.ndarray | None = None  #: a number that near-duplicates share, in a user's own data

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Split({len(self)} images, views {list(self.views)})"

    @property
    def features(self) -> np.ndarray:
        """All descriptors side by side, as ``Dataset.layout`` describes them. Each call makes a copy."""
        return np.hstack([view for name, view in self.views.items() if name != COUNTS])

    def take(self, rows: np.ndarray | slice) -> Split:
        """The same split with only the given rows."""
        optional = (None if column is None else column[rows] for column in (self.text, self.category, self.groups))
        return Split(self.ids[rows], self.tags[rows], {k: v[rows] for k, v in self.views.items()}, *optional)


@dataclass(frozen=True, repr=False)
class Dataset:
    """Tagged images, split into training and test."""

    name: str
    title: str  #: how tables and figures name the data
    vocabulary: list[str]
    train: Split
    test: Split
    metrics: dict[str, str]  #: each descriptor's metric; see ``mmlib.core.distances``
    counts: str | None = None  #: the descriptor that holds codeword counts, for topic models
    categories: list[str] = field(default_factory=list)
    text_vocabulary: list[str] = field(default_factory=list)  #: names of the columns of ``text``
    pictures: Pictures | None = None
    drawn: bool = False  #: drawn scenes, whose pictures may be published
    notes: list[str] = field(default_factory=list)  #: what was decided in reading a user's files, in whole sentences
    units: dict[str, np.ndarray] = field(default_factory=dict)  #: by descriptor, the divisors of a file's columns

    def __repr__(self) -> str:
        sizes = f"{len(self.train)} + {len(self.test)} images, {len(self.vocabulary)} tags"
        return "\n".join([f"Dataset({self.title}: {sizes})", *self.notes])

    @property
    def layout(self) -> tuple[tuple[int, str], ...]:
        """The ``views`` argument of the estimators, for ``Split.features``."""
        return tuple((view.shape[1], self.metrics[name]) for name, view in self.train.views.items() if name != COUNTS)

    def without_twins(self) -> Dataset:
        """Only the first image of each group of near-duplicates, a training image if it has one."""
        if self.train.groups is None or self.test.groups is None:
            return self
        kept, n = leaders(np.r_[self.train.groups, self.test.groups]), len(self.train)
        if kept[-1] < n:
            raise DataError(f"Every test image of {self.title} is a near-duplicate of a training image.")
        if not (dropped := n + len(self.test) - len(kept)):
            return self
        title = f"{self.title}, less {dropped:,} near-duplicate{'s' * (dropped > 1)}"
        return replace(
            self, title=title, train=self.train.take(kept[kept < n]), test=self.test.take(kept[kept >= n] - n)
        )

    def words(self, row: np.ndarray) -> list[str]:
        """The tags marked in one 0/1 row."""
        return [self.vocabulary[tag] for tag in np.flatnonzero(row)]

    def require(self, needs: Sequence[str]) -> None:
        """Say what the data lacks among ``"counts"``, ``"text"``, ``"categories"`` and ``"pictures"``."""
        has = {
            "counts": (
                self.counts is not None,
                "a descriptor of codeword counts (non-negative whole numbers)",
            ),
            "text": (self.train.text is not None, "a text for each image"),
            "categories": (self.train.category is not None, "a category for each image"),
            "pictures": (self.pictures is not None, "the pictures themselves"),
        }
        if lacking := [has[need][1] for need in needs if not has[need][0]]:
            raise DataError(f"{self.title} lacks what this chapter needs: {' and '.join(lacking)}.")
