"""From the matrices of any feature file to a checked ``Dataset``."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mmlib.core.checks import check_size, dense
from mmlib.core.errors import DataError
from mmlib.datasets.twins import row_groups
from mmlib.datasets.types import Dataset, Split
from mmlib.datasets.user.files import listing
from mmlib.datasets.user.units import Metric, with_readings

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Named:
    """A matrix or a list as it was read, with the file or variable that errors should name."""

    source: str
    values: Any
    checked: bool = False  #: finite float32 features in a CSR array, which is made dense only after the split


@dataclass(frozen=True)
class Part:
    """The training images, the test images, or all of them, not yet checked."""

    views: dict[str, Named]
    tags: Named
    text: Named | None = None
    ids: Named | None = None


def seeded_test_rows(groups: np.ndarray, source: str) -> np.ndarray:
    """Mark a fifth of the images, the same ones each time. A group of near-duplicates stays together."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if len(first) < 2:
        raise DataError(f"{source} has {len(first)} tagged image; a training and a test split need at least 2.")
    rank = np.random.default_rng(0).permutation(len(groups))[first][group]
    last = np.sort(rank)[max(1, round(len(rank) * TEST_SHARE)) - 1]
    return (rank <= last) & (rank < rank.max())


def with_categories(data: Dataset) -> Dataset:
    """Where every image has exactly one tag and no category is given, the tag is its category."""
    if data.categories or any((part.tags.sum(axis=1) != 1).any() for part in (data.train, data.test)):
        return data
    train, test = (replace(part, category=part.tags.argmax(axis=1)) for part in (data.train, data.test))
    return replace(data, train=train, test=test, categories=data.vocabulary)


def chosen_views(found: Sequence[str], wanted: str | Sequence[str] | None, source: str) -> list[str]:
    """The descriptors that the option ``views`` asks for; all by default."""
    names = list(found) if wanted is None else [wanted] if isinstance(wanted, str) else list(wanted)
    if not names or set(names) - set(found):
        raise DataError(f"{source} has the descriptors [{listing(found, 20)}], so it cannot give [{listing(names)}].")
    return names


def _first(wrong: np.ndarray, values: np.ndarray) -> str:
    row, column = np.unravel_index(wrong.argmax(), wrong.shape)
    return f"row {row + 1}, column {column + 1} (counting from 1) is {values[row, column]}"


def _numbers(matrix: Named) -> np.ndarray:
    values = matrix.values
    check_size(values.shape, matrix.source)
    if values.ndim != 2 or 0 in values.shape or values.dtype.kind not in "biuf":
        raise DataError(
            f"{matrix.source} must be a matrix of numbers with one row per image, "
            f"but it has shape {values.shape} and type {values.dtype}."
        )
    return dense(values, matrix.source)


def _features(matrix: Named) -> np.ndarray:
    given = _numbers(matrix)
    with np.errstate(over="ignore"):
        values = np.array(given, np.float32, order="C")  # a copy, since it may be scaled in place
    if (wrong := ~np.isfinite(values)).any():
        raise DataError(
            f"{matrix.source} has missing, infinite or huge values: {_first(wrong, given)}. "
            f"Repair or remove the rows {listing(np.flatnonzero(wrong.any(axis=1)) + 1)}."
        )
    return values


def _tags(matrix: Named) -> np.ndarray:
    values = _numbers(matrix)
    # With 0 beside them, -1 and 1 often mean absent and present and 0 unknown, which no model here can use.
    absent = 0 if (values == 0).any() else -1
    if (wrong := (values != 1) & (values != absent)).any():
        raise DataError(f"{matrix.source} must hold only 0 and 1, or only -1 and 1, but {_first(wrong, values)}.")
    return np.ascontiguousarray(values == 1, np.uint8)


def _split(part: Part, prefix: str) -> Split:
    views = {name: view.values if view.checked else _features(view) for name, view in part.views.items()}
    tags = _tags(part.tags)
    text = _features(part.text) if part.text else None
    for other in filter(None, [*part.views.values(), part.text, part.ids]):
        if (shape := np.shape(other.values))[0] != len(tags):
            turned = len(tags) in shape[1:] or tags.shape[1] in shape
            raise DataError(
                f"{other.source} has {shape[0]:,} rows, but {part.tags.source} has {len(tags):,}. Both need one "
                f"row per image{'; if one has one column per image, transpose it' if turned else ''}."
            )
    ids = part.ids.values if part.ids else [f"{prefix}-{number}" for number in range(len(tags))]
    return Split(np.array(ids, dtype=str), tags, views, text)


def _check_widths(train: Part, test: Part) -> None:
    if train.views.keys() != test.views.keys() or (train.text is None) != (test.text is None):
        raise DataError(f"The images of {train.tags.source} and of {test.tags.source} need the same descriptors.")
    for a, b in zip(*([*part.views.values(), part.tags, part.text] for part in (train, test)), strict=True):
        if a and b and a.values.shape[1] != b.values.shape[1]:
            raise DataError(f"{a.source} has {a.values.shape[1]:,} columns, but {b.source} has {b.values.shape[1]:,}.")


def _names(names: Named | None, count: int, word: str) -> list[str]:
    if names is None:
        return [f"{word} {number + 1}" for number in range(count)]
    if len(names.values) != count:
        raise DataError(f"{names.source} lists {len(names.values):,} names, but there are {count:,} {word} columns.")
    if repeated := [name for name, times in Counter(names.values).items() if times > 1]:
        raise DataError(f"{names.source} lists {listing(repeated)} more than once. Give each {word} its own name.")
    return list(names.values)


def assemble(
    name: str,
    parts: Sequence[Part],
    vocabulary: Named | None,
    metric: Metric,
    text_words: Named | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Check a training and a test part, or split a single one, and choose how to read each descriptor."""
    if len(parts) == 2:
        train, test = _split(parts[0], "train"), _split(parts[1], "test")
        _check_widths(*parts)
        groups = row_groups(train, test)
        train, test = replace(train, groups=groups[: len(train)]), replace(test, groups=groups[len(train) :])
    else:
        whole = _split(parts[0], "row")
        groups = row_groups(whole)
        whole, held = replace(whole, groups=groups), seeded_test_rows(groups, name)
        train, test = whole.take(~held), whole.take(held)
    train, test = (replace(part, views={k: dense(v, name) for k, v in part.views.items()}) for part in (train, test))
    if not train.tags.any():
        raise DataError(f"{parts[0].tags.source} gives no training image a tag, so there is nothing to learn from.")
    tags = _names(vocabulary, train.tags.shape[1], "tag")
    words = [] if train.text is None else _names(text_words, train.text.shape[1], "word")
    data = Dataset(name, name, tags, train, test, {}, text_vocabulary=words, notes=list(notes))
    return with_categories(with_readings(data, metric))
