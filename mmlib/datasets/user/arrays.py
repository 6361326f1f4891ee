"""NumPy's .npz and MATLAB's .mat files. Sizes are read from the headers first, and nothing is unpickled."""

import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse
from scipy.io import matlab

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset
from mmlib.datasets.user.files import listing, reading
from mmlib.datasets.user.matrices import Named, Part, assemble
from mmlib.datasets.user.units import Metric

type Names = str | Sequence[str] | None
type Shapes = dict[str, tuple[int, ...]]


def _npz_shapes(path: Path) -> Shapes:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
                shapes[member.removesuffix(".npy")] = header(file)[0]
    return shapes


def _open_mat(path: Path) -> tuple[Shapes, Callable[..., Any]]:
    """The shapes in a MATLAB file, and the function that reads it. SciPy reads every version but 7.3, which is HDF5."""
    if matlab.matfile_version(path)[0] < 2:
        read = partial(matlab.loadmat, squeeze_me=True, spmatrix=False)
        return {name: shape for name, shape, _ in matlab.whosmat(path)}, read
    if not find_spec("pymatreader"):
        raise DataError(
            f"{path.name} is a MATLAB v7.3 file. Its reader, pymatreader, is installed on Python 3.14 only, because "
            "h5py has no later build. Use Python 3.14, or save the file in MATLAB with the option -v7."
        )
    import pymatreader

    return {name: shape for name, shape, _ in pymatreader.whosmat(path)}, pymatreader.read_mat


def _usual_name(name: str) -> str:
    """The part that a variable's name suggests: "X_train" for ``train_data``, "Y" for ``target``, and "" for none."""
    found = re.fullmatch(r"(train|test|)_?(?:(x|data|features?)|y|targets?|labels?|tags)_?(train|test|)", name.lower())
    return f"{'X' if found[2] else 'Y'}_{found[1]}{found[3]}".rstrip("_") if found else ""


def _turned(sides: list[Shapes]) -> list[str]:
    """The variables to transpose, if just one choice gives equal rows within a side and equal columns across."""
    readings = []
    for rows in product(*(set.intersection(*map(set, side.values())) - {0} for side in sides)):
        if len({tuple(prod(shape) // n for shape in side.values()) for side, n in zip(sides, rows, strict=True)}) == 1:
            readings.append([name for side, n in zip(sides, rows, strict=True) for name in side if side[name][0] != n])
    square = any(len(shape) == 2 and shape[0] == shape[1] > 1 for side in sides for shape in side.values())
    return readings[0] if len(readings) == 1 and not square else []


class _Variables:
    """The variables of one file, read on demand."""

    read_mat: Callable[..., Any] | None

    def __init__(self, path: Path, transpose: Names) -> None:
        self.path, is_npz = path, path.suffix.lower() == ".npz"
        with reading(path):
            self.shapes, self.read_mat = (_npz_shapes(path), None) if is_npz else _open_mat(path)
        self.parts: dict[str, str] = {}  # filled only where the usual names are lacking
        self.transpose = self.find(transpose)

    def find(self, given: Names, default: str = "") -> list[str]:
        """The variables that the user named, or the usual one in any letter case, or the only one with its part."""
        if given is None:
            alike = [name for name in self.shapes if name.lower() == default.lower()]
            playing = [name for name, part in self.parts.items() if part == default]
            return [default] if default in alike else alike[:1] or (playing if len(playing) == 1 else [])
        names = [given] if isinstance(given, str) else list(given)
        if absent := [name for name in names if name not in self.shapes]:
            raise DataError(f"{self.path.name} has no variable {listing(absent)}. It holds {self.contents()}.")
        return names

    def contents(self) -> str:
        return listing((f"{name} ({' x '.join(map(str, shape))})" for name, shape in self.shapes.items()), 20)

    def _read(self, name: str) -> Any:
        check_size(self.shapes[name], f"{name} in {self.path.name}")
        with reading(self.path):
            if self.read_mat:
                return self.read_mat(self.path, variable_names=[name])[name]
            with np.load(self.path, allow_pickle=False) as file:
                try:
                    return file[name]
                except ValueError as error:
                    raise ValueError(
                        f"{name} is not a plain array ({str(error)[:70]}). Pickled objects are never loaded: "
                        "save a dense array of numbers, or of dtype str for names."
                    ) from None

    def matrix(self, name: str) -> Named:
        values = self._read(name)
        if not sparse.issparse(values):
            with reading(self.path):
                values = np.asarray(values)
                if values.dtype == object:  # a MATLAB cell array
                    values = np.array(values.tolist())
            if values.dtype.kind in "biuf":  # the MATLAB reader drops sides of length 1
                values = values.reshape(self.shapes[name])
        return Named(f"{name} in {self.path.name}", values.T if name in self.transpose else values)

    def words(self, name: str) -> Named:
        words = np.asarray(self._read(name), dtype=object).ravel()
        with reading(self.path):
            texts = [word.decode() if isinstance(word, bytes) else str(word) for word in words]
        return Named(f"{name} in {self.path.name}", [text.strip() for text in texts])


def _class_vectors(parts: list[Part]) -> bool:
    """Whether the labels give one class per image. A single column of 0 and 1 is one tag."""
    labels = [part.tags.values for part in parts]
    if any(sparse.issparse(y) or y.dtype.kind not in "biufU" for y in labels):
        return False
    vectors = all(y.ndim == 1 or (y.ndim == 2 and y.shape[1] == 1) for y in labels)
    return vectors and not all(y.ndim == 2 and np.isin(y, (0, 1)).all() for y in labels)


def _one_hot(parts: list[Part], vocabulary: Named | None) -> tuple[list[Part], Named]:
    """A tag for each class. ``vocabulary`` names the classes in ascending order."""
    labels = [part.tags.values.ravel() for part in parts]
    for part, y in zip(parts, labels, strict=True):
        if y.dtype.kind == "f" and (wrong := ~np.isfinite(y) | (y != np.rint(y))).any():
            raise DataError(f"{part.tags.source} must hold classes, but row {wrong.argmax() + 1} is {y[wrong][0]}.")
    classes, index = np.unique(np.concatenate(labels), return_inverse=True)
    check_size((len(index), len(classes)), "The table of images by classes")
    tags = np.split(index[:, None] == np.arange(len(classes)), [len(labels[0])])
    names = [str(name if classes.dtype.kind == "U" else int(name)) for name in classes]
    parts = [replace(part, tags=Named(part.tags.source, y)) for part, y in zip(parts, tags, strict=False)]
    return parts, vocabulary or Named(parts[0].tags.source, names)


def read_arrays(
    path: Path,
    X_train: Names = None,
    Y_train: str | None = None,
    X_test: Names = None,
    Y_test: str | None = None,
    T_train: str | None = None,
    T_test: str | None = None,
    vocabulary: str | None = None,
    transpose: Names = None,
    metric: Metric = None,
) -> Dataset:
    """Each option names the variable that plays its part; a list of X variables gives one descriptor each.

    T is text features. ``transpose`` lists the variables that have one column per image. A file with no test
    variables, or with only ``X`` and ``Y``, is split at random. Names and a transposition that allow
    only one reading need no option.
    """
    file = _Variables(path, transpose)
    given = {"X": X_train, "Y": Y_train, "T": T_train}
    if not all(file.find(given[key], f"{key}_train") or file.find(None, key) for key in "XY"):
        file.parts = {name: _usual_name(name) for name in file.shapes}
    train = {key: file.find(name, f"{key}_train") for key, name in given.items()}
    if not train["X"] and "X_train" not in file.parts.values():
        train = {key: file.find(name, key) for key, name in given.items()}
    test = {key: file.find(name, f"{key}_test") for key, name in {"X": X_test, "Y": Y_test, "T": T_test}.items()}
    tested = any(test.values()) or any("test" in name.lower() for name in file.parts)
    sides = {"train": train, "test": test} if tested else {"train": train}
    if lacking := [f"{key}_{side}" for side, names in sides.items() for key in "XY" if not names[key]]:
        raise DataError(
            f"{path.name} has no {' or '.join(lacking)}. It holds {file.contents()}. Say which is which with options "
            f"such as {lacking[0]} = '...', in mmlib.load or in a .toml file (see docs/your-data.md)."
        )
    if len({len(names["X"]) for names in sides.values()}) > 1:
        raise DataError("The options X_train and X_test must name the same number of variables.")
    features = [name for names in sides.values() for name in names["X"]]
    for name in features:
        check_size(file.shapes[name], f"{name} in {path.name}")
    check_size((sum(prod(file.shapes[name]) for name in features),), f"The number of feature values in {path.name}")
    used = [[*names["X"], *names["Y"], *names["T"]] for names in sides.values()]
    notes = [f"Read as features and tags: {'; for testing: '.join(map(listing, used))}."] if file.parts else []
    if transpose is None and (turned := _turned([{name: file.shapes[name] for name in names} for names in used])):
        file.transpose = turned
        notes.append(f"Read with one column per image, since only that fits the sizes: {listing(turned)}.")

    views = train["X"] if len(train["X"]) > 1 else ["features"]
    parts = [
        Part(
            {view: file.matrix(name) for view, name in zip(views, names["X"], strict=True)},
            file.matrix(names["Y"][0]),
            next(map(file.matrix, names["T"]), None),
        )
        for names in sides.values()
    ]
    words = next(map(file.words, file.find(vocabulary, "vocabulary")), None)
    if _class_vectors(parts):
        parts, words = _one_hot(parts, words)
    return assemble(path.stem, parts, words, metric, notes=notes)
