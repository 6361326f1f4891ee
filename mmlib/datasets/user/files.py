"""Opening a user's files, so that every failure names the file."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit

from mmlib.core.errors import DataError


def listing(names: Iterable[object], limit: int = 10) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(str(name)[:200] for name in names[:limit]) + rest


def fold(name: str) -> str:
    """A name without the differences that people do not mean: letter case, spacing and composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file when a parser fails on it. Parsers raise errors of every type for a damaged file."""
    try:
        yield
    except DataError, MemoryError:
        raise
    except Exception as error:
        raise DataError(f"Cannot read {path.name}: {str(error)[:200] or type(error).__name__}") from error


def read_text(path: Path) -> str:
    """A file in UTF-8, or as Excel saves text: in cp1252, or in UTF-16 with a byte-order mark."""
    with reading(path):
        text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "cp1252"])
    if text.contains_replacement_characters or text.original_encoding not in ("utf-8", "utf-16le", "cp1252"):
        raise DataError(f"{path.name} is not UTF-8, UTF-16 or cp1252. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).")
    return str(text.unicode_markup).replace("\r\n", "\n").replace("\r", "\n")


def read_names(path: Path) -> list[str]:
    """A list with one name per line."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]
