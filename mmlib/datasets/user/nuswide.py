"""NUS-WIDE as its makers publish it: their archives, unpacked anywhere up to three folders deep."""

from pathlib import Path

import numpy as np

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.datasets.benchmarks import nuswide_column
from mmlib.datasets.types import Dataset
from mmlib.datasets.user.files import read_names, reading
from mmlib.datasets.user.matrices import Named, Part, assemble, chosen_views
from mmlib.datasets.user.units import Metric

_VIEWS = {"BoW": "BoW_{}_int.dat"} | {v: f"{{}}_Normalized_{v}.dat" for v in ("CH", "CORR", "EDH", "WT", "CM55")}


def _find(root: Path, name: str) -> Path | None:
    return next((path for depth in range(4) for path in sorted(root.glob("*/" * depth + name))), None)


def _need(root: Path, name: str) -> Path:
    if (path := _find(root, name)) is None:
        raise DataError(f"{name} is missing under {root}. Unpack NUS-WIDE's archives there.")
    return path


def is_layout(folder: Path) -> bool:
    """Whether the folder, or one directly in it, has NUS-WIDE's list of concepts."""
    return any(any(folder.glob(pattern)) for pattern in ("Concepts81.txt", "*/Concepts81.txt"))


def _labels(folder: Path, concepts: list[str], side: str) -> Named:
    columns: list[np.ndarray] = []
    for concept in concepts:
        path = folder / f"Labels_{concept}_{side}.txt"
        with reading(path):
            columns.append(nuswide_column(path.read_bytes()))
        if len(columns[-1]) != len(columns[0]):
            raise DataError(f"{path.name} has {len(columns[-1]):,} rows, but {concepts[0]} has {len(columns[0]):,}.")
    return Named(f"Labels_*_{side}.txt", np.column_stack(columns))


def _matrix(path: Path, rows: int) -> Named:
    with reading(path), path.open(encoding="utf-8") as file:
        check_size((rows, len(file.readline().split())), path.name)
        file.seek(0)
        return Named(path.name, np.loadtxt(file, np.float32, ndmin=2))


def read_nuswide(root: Path, views: str | list[str] | None = None, metric: Metric = None) -> Dataset:
    """The 81 concepts and the descriptors at hand, or those in ``views``. The 1,000 Flickr tags are the text."""
    listed = _need(root, "Concepts81.txt")
    concepts, folder = read_names(listed), _need(root, "TrainTestLabels")
    present = [view for view, pattern in _VIEWS.items() if _find(root, pattern.format("Train"))]
    if not (present and concepts):
        raise DataError(f"{root} lacks NUS-WIDE's concepts or its features. Unpack the low-level features there.")
    parts = []
    for side in ("Train", "Test"):
        files = {view: _need(root, _VIEWS[view].format(side)) for view in chosen_views(present, views, "NUS-WIDE")}
        tags, text, names = (
            _labels(folder, concepts, side),
            *(_find(root, side + end) for end in ("_Tags1k.dat", "Imagelist.txt")),
        )
        rows = len(tags.values)
        matrices = {view: _matrix(path, rows) for view, path in files.items()}
        ids = Named(names.name, read_names(names)) if names else None
        parts.append(Part(matrices, tags, _matrix(text, rows) if text else None, ids))
    words = _find(root, "TagList1k.txt")
    text_words = Named(words.name, read_names(words)) if words else None
    return assemble("NUS-WIDE", parts, Named(listed.name, concepts), metric, text_words)
