"""The images of a collection, tagged or not, with their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmlib.core.errors import DataError
from mmlib.core.groups import members
from mmlib.datasets import learnt, pixels, texture
from mmlib.datasets.twins import picture_groups, row_groups
from mmlib.datasets.types import Dataset, Pictures
from mmlib.datasets.user.album import Album

MIN_TAGGED = 3  # one to hold out, one to leave out, and one to learn from
_LEARNT, _HAND_MADE = "learnt (DINOv2)", "hand-made (SIFT codewords, colour histograms, Gist and texture)"
Layout = tuple[tuple[int, str], ...]


@dataclass(frozen=True, repr=False)
class Collection:
    """Every array has one row per image. A row of ``tags`` without a 1 means "not tagged yet"."""

    title: str
    ids: np.ndarray
    tags: np.ndarray
    groups: np.ndarray  #: a number that near-duplicates share
    vocabulary: list[str]
    X: np.ndarray
    layout: Layout
    features: str  #: which features ``X`` holds, in words
    pictures: Pictures | None = None  #: None where there are none, or they may not be shown
    notes: Sequence[str] = ()  #: what was decided in reading the files
    truth: np.ndarray | None = None  #: the complete and correct tags, known only for the example

    @property
    def tagged(self) -> np.ndarray:
        return np.flatnonzero(self.tags.any(axis=1))

    @property
    def untagged(self) -> np.ndarray:
        return np.flatnonzero(~self.tags.any(axis=1))

    def words(self, row: int) -> list[str]:
        return [self.vocabulary[tag] for tag in np.flatnonzero(self.tags[row])]

    def summary(self) -> str:
        text = (
            f"Features: {self.features}. {self.title}: {len(self.ids):,} images, of which {len(self.tagged):,} have "
            f"tags and {len(self.untagged):,} have none; {len(self.vocabulary):,} different tags."
        )
        if twins := members(self.groups):
            text += f" {sum(map(len, twins)):,} images form {len(twins):,} groups of near-duplicates."
        return " ".join([text, *self.notes])


def _require_tags(title: str, tags: np.ndarray, groups: np.ndarray) -> None:
    if (count := len(set(groups[tags.any(axis=1)]))) < MIN_TAGGED:
        raise DataError(
            f"{title} has tags for {count} of its images, not counting near-duplicates. "
            f"Tag at least {MIN_TAGGED}; 30 or more is better."
        )


def _learnt(pictures: Pictures, ids: np.ndarray, jobs: int) -> tuple[np.ndarray, Layout, str]:
    X = learnt.learnt_features(pictures, ids, jobs)
    return X, ((X.shape[1], "euclidean"),), _LEARNT


def _hand_made(pictures: Pictures, ids: np.ndarray, **sizes: int) -> tuple[np.ndarray, Layout, str]:
    views = pixels.hand_made(pictures, ids, **sizes)[0] | texture.texture_features(pictures, ids)
    layout = tuple((view.shape[1], pixels.METRICS.get(name, "euclidean")) for name, view in views.items())
    return np.hstack(list(views.values())), layout, _HAND_MADE


def from_album(album: Album, *, use_learnt: bool, jobs: int = -1, **sizes: int) -> Collection:
    """A folder's photos, with learnt features or hand-made ones. ``sizes`` go to ``pixels.hand_made``."""
    title, pictures = album.pictures.root.name, album.pictures
    groups = picture_groups(pictures, album.ids)
    _require_tags(title, album.tags, groups)
    X, layout, named = _learnt(pictures, album.ids, jobs) if use_learnt else _hand_made(pictures, album.ids, **sizes)
    return Collection(title, album.ids, album.tags, groups, album.vocabulary, X, layout, named, pictures, album.notes)


def from_dataset(data: Dataset, *, use_learnt: bool, show: bool, jobs: int = -1) -> Collection:
    """Both splits of a data set, with learnt features or its own. Its pictures are kept only if ``show`` is set."""
    ids, tags = np.r_[data.train.ids, data.test.ids], np.vstack([data.train.tags, data.test.tags])
    groups = picture_groups(data.pictures, ids) if data.pictures else row_groups(data.train, data.test)
    _require_tags(data.title, tags, groups)
    if use_learnt:
        data.require(["pictures"])
        assert data.pictures is not None
        X, layout, named = _learnt(data.pictures, ids, jobs)
    else:
        X, layout = np.vstack([data.train.features, data.test.features]), data.layout
        named = f"those that come with the data, {X.shape[1]:,} numbers an image"
    return Collection(
        data.title, ids, tags, groups, data.vocabulary, X, layout, named, data.pictures if show else None, data.notes
    )
