"""Readers of users' files. ``docs/your-data.md`` describes the formats, their options and their limits."""

import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset
from mmlib.datasets.user import album, arrays, lear, nuswide, weka
from mmlib.datasets.user.files import listing, read_text, reading

_READERS: dict[str, Callable[..., Any]] = {
    ".csv": album.read_album,
    ".tsv": album.read_album,
    ".npz": arrays.read_arrays,
    ".mat": arrays.read_arrays,
    ".arff": weka.read_arff,
}
_READERS.update(dict.fromkeys(lear.TYPES, lear.read_lear))
#: Other data comes with such files too, so in a folder they count only as tags.xlsx or tags.txt, and alone.
_SPREADSHEETS = dict.fromkeys((".xlsx", ".txt"), album.read_album)
_FORMATS = (
    "a folder of photos with tags.csv; a .npz, .mat or .arff file; a LEAR or NUS-WIDE folder; "
    "or a .toml file that names one of these and its options"
)


def _data_file(folder: Path) -> Path | None:
    """The one file that stands for a folder's data."""
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith((".", "~$"))]
    known = [path for path in files if weka.unpacked(path).suffix.lower() in _READERS]
    if tables := [path for path in known if path.name.lower() in ("tags.csv", "tags.tsv")]:
        known = tables
    known = known or [path for path in files if path.stem.lower() == "tags" and path.suffix.lower() in _SPREADSHEETS]
    # The files of one LEAR set, or an ARFF pair, share their name up to the word "train" or "test".
    families = {lear.prefix(path) or weka.family(path): path for path in reversed(known)}
    if len(families) > 1:
        names = listing(sorted(path.name for path in families.values()))
        raise DataError(f"{folder} holds several data files: {names}. Give the path of the one that you mean.")
    return next(iter(families.values()), None)


def _described(path: Path) -> tuple[Path, dict[str, Any]]:
    """The path and the options in a .toml file, which is how the command line passes options."""
    with reading(path):
        options = tomllib.loads(read_text(path))
    target = options.pop("path", None)
    if not isinstance(target, str) or not (found := path.parent / Path(target).expanduser()).exists():
        raise DataError(f'{path.name} needs a line path = "..." that names an existing file or folder, not {target!r}.')
    return found.resolve(), options


def read_path(path: Path, **options: Any) -> Dataset | album.Album:
    """What a path holds: photos as an ``Album``, with no features computed yet, and all else as a ``Dataset``."""
    if path.suffix.lower() == ".toml" and path.is_file():
        path, stated = _described(path)
        options = stated | options
    reader: Callable[..., Any] | None
    if path.is_dir() and nuswide.is_layout(path):
        reader = nuswide.read_nuswide
    else:
        file = _data_file(path) if path.is_dir() else path
        if file is None:
            raise DataError(f"{path} has no tags.csv and no feature file. mmlib reads {_FORMATS}.")
        path, reader = file, (_READERS | _SPREADSHEETS).get(weka.unpacked(file).suffix.lower())
    if reader is None:
        raise DataError(f"Cannot read {path.name}. mmlib reads {_FORMATS}. Save a spreadsheet as CSV UTF-8.")
    valid = list(inspect.signature(reader).parameters)[1:]
    if unknown := [name for name in options if name not in valid]:
        raise DataError(f"Unknown option {listing(unknown)} for {path.name}. The valid ones are {', '.join(valid)}.")
    return reader(path, **options)


def load_path(path: Path, **options: Any) -> Dataset:
    """A user's file or folder as a data set for the chapters."""
    found = read_path(path, **options)
    return found if isinstance(found, Dataset) else found.dataset()
