"""Opening a user's files, so that every failure names the file."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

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
    """A UTF-8 file, with or without a byte-order mark."""
    with reading(path):
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise DataError(
                f"{path.name}, line {line}, is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8)."
            ) from None


def read_names(path: Path) -> list[str]:
    """A list with one name a line."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]
