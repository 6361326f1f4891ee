"""The LEAR folders of Guillaumin et al.: ``<set>_<train or test>_<descriptor>.<type>``, one record per image."""

import re
from pathlib import Path

import numpy as np

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset
from mmlib.datasets.user.files import read_names, reading
from mmlib.datasets.user.matrices import Named, Part, assemble, chosen_views
from mmlib.datasets.user.units import Metric

#: The type of a record's length, and of the values that follow it.
TYPES = {
    ".fvec": ("<u4", "<f4"),
    ".fvecs": ("<u4", "<f4"),
    ".hvecs": ("<u2", "<u2"),
    ".hvecs32": ("<u4", "<u4"),
}
_NAME = re.compile(r"(.+)_(train|test)_(.+)")


def prefix(path: Path) -> str:
    """The name of the set that a LEAR file belongs to, and "" for any other file."""
    found = _NAME.fullmatch(path.stem)
    return found[1] if found and path.suffix.lower() in TYPES else ""


def _shape(path: Path) -> tuple[int, int]:
    head, value = map(np.dtype, TYPES[path.suffix.lower()])
    with reading(path), path.open("rb") as file:
        width = int.from_bytes(file.read(head.itemsize), "little")
    rows, rest = divmod(path.stat().st_size, head.itemsize + width * value.itemsize)
    if rest or not width:
        raise DataError(f"{path.name} is cut short or damaged: it is no whole number of rows of {width:,} values.")
    return rows, width


def read_vectors(path: Path) -> np.ndarray:
    """One file as an images x dimensions matrix, in its own type."""
    (head, value), (rows, width) = TYPES[path.suffix.lower()], _shape(path)
    check_size((rows, width), path.name)
    records = np.fromfile(path, value).reshape(rows, 1 + width)  # a length is as wide as a value
    if (wrong := records[:, 0].view(head) != width).any():
        raise DataError(f"{path.name} is damaged: row {wrong.argmax() + 1} does not have the first row's length.")
    return records[:, 1:]


def _matrix(path: Path) -> Named:
    if not path.exists():
        raise DataError(f"{path.name} is missing from {path.parent}.")
    with reading(path):
        return Named(path.name, np.loadtxt(path, ndmin=2) if path.suffix == ".txt" else read_vectors(path))


def _names(path: Path) -> Named | None:
    return Named(path.name, read_names(path)) if path.exists() else None


def read_lear(
    path: Path, views: str | list[str] | None = None, labels: str | None = None, metric: Metric = None
) -> Dataset:
    """Read the set that ``path`` belongs to. ``views`` chooses among its descriptors.

    ``labels`` is "annot" (Corel 5K, ESP Game, IAPR TC-12), or for VOC07 and MIRFlickr "classes" or "tags".
    With "classes", the Flickr tags are the images' text.
    """
    if not (name := prefix(path)):
        raise DataError(f"{path.name} is not named as LEAR's files are: <set>_train_<descriptor>{path.suffix}.")
    files: dict[str, dict[str, Path]] = {"train": {}, "test": {}}
    for file in sorted(path.parent.iterdir()):
        if prefix(file) == name and (pieces := _NAME.fullmatch(file.stem)):
            files[pieces[2]][pieces[3]] = file
    files = {side: found for side, found in files.items() if found}
    present = {view for found in files.values() for view in found}
    chosen = chosen_views(sorted(present - {"annot", "tags"}), views, name)
    for side, found in files.items():
        if absent := [view for view in chosen if view not in found]:
            raise DataError(f"{name}_{side}_{absent[0]} is missing. Add it, or leave it out with the option views.")
    shapes = [[_shape(found[view]) for view in chosen] for found in files.values()]
    check_size(
        (sum(side[0][0] for side in shapes), sum(width for _, width in shapes[0])), f"{name}, with all its views,"
    )

    suffixes = {"annot": ".hvecs", "classes": ".txt", "tags": ".hvecs"}
    labels = labels or ("classes" if "tags" in present and "annot" not in present else "annot")
    if labels not in suffixes:
        raise DataError(f"The option labels must be 'annot', 'classes' or 'tags', not {labels!r}.")
    parts = [
        Part(
            {view: _matrix(found[view]) for view in chosen},
            _matrix(path.with_name(f"{name}_{side}_{labels}{suffixes[labels]}")),
            _matrix(found["tags"]) if "tags" in found and labels == "classes" else None,
            _names(path.with_name(f"{name}_{side}_list.txt")),
        )
        for side, found in files.items()
    ]
    words, classes = (_names(path.with_name(f"{name}_{kind}.txt")) for kind in ("dictionary", "classes"))
    return assemble(name, parts, classes if labels == "classes" else words, metric, words)
