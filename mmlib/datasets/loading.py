"""``mmlib.load``: one door to the benchmarks, the drawn scenes and users' files."""

import os
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset

#: Each name is a function of the module given, imported on demand: some of them need OpenCV.
_LOADERS = {
    "demo": "scenes",
    "corel5k": "benchmarks",
    "labelme": "labelme",
    "iaprtc12": "benchmarks",
    "espgame": "benchmarks",
    "wiki": "benchmarks",
}
NAMES = tuple(_LOADERS)
BENCHMARKS = NAMES[1:]


def resolve(source: str | os.PathLike[str]) -> str | Path:
    """A data set's name as it is, or the absolute path of an existing file or folder."""
    if isinstance(source, str) and source in NAMES:
        return source
    path = Path(source).expanduser()
    if not os.fspath(source) or not path.exists():
        raise DataError(f"{os.fspath(source)!r} is neither a data set ({', '.join(NAMES)}) nor a file or folder.")
    return path.resolve()


def load(source: str | os.PathLike[str], **options: object) -> Dataset:
    """Load a data set by name or from a path; ``docs/your-data.md`` lists the formats and their ``options``."""
    found = resolve(source)
    if isinstance(found, Path):
        return import_module("mmlib.datasets.user").load_path(found, **options)
    return getattr(import_module(f"mmlib.datasets.{_LOADERS[found]}"), found)(**options)


_standard = cache(load)


@cache
def _without_equal_rows(name: str) -> Dataset:
    data = _standard(name)
    groups, n = import_module("mmlib.datasets.twins").row_groups(data.train, data.test), len(data.train)
    marked = replace(data, train=replace(data.train, groups=groups[:n]), test=replace(data.test, groups=groups[n:]))
    if (kept := marked.without_twins()) is marked:
        return data
    counts = f"{n - len(kept.train):,} training and {len(data.test) - len(kept.test):,} test images of {data.title}"
    note = f"{counts} have exactly the features of an earlier image. These twins are left out."
    return replace(kept, title=data.title, notes=[*data.notes, note])


def load_for_experiments(source: str, standard: bool = False) -> Dataset:
    """``load``, with one image standing for its twins, so that no fold, test score or interval counts a copy.

    With ``standard`` a benchmark keeps its published split. A user's files are read afresh each time, since they may
    change between two runs of a cell.
    """
    if source not in NAMES:
        return load(source).without_twins()
    return _standard(source) if standard or source not in BENCHMARKS else _without_equal_rows(source)
