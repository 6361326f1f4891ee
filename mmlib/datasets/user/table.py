"""The rows and columns of a tag table, however a spreadsheet or a person laid them out."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from openpyxl import load_workbook

from mmlib.core.errors import DataError
from mmlib.datasets.user.files import fold, listing, read_text, reading

MAX_BYTES = 200_000_000
OPTIONAL = {"text": "text", "category": "category", "split": "split", "directory": "(file|system)?directory|folder"}
_DELIMITERS, _TITLE_ROWS = ",;\t|", 50
_INVISIBLE = re.compile(r"[\0\u200b\ufeff]")  # left behind by exports, pasting and joining files
_GUARD = re.compile(r"^'(?='*[=+\-@])")  # the apostrophe that keeps a spreadsheet from running a cell
#: Our own name for a column, then the names that other programs give it. Tag columns may be numbered.
_IMAGE = (
    "images?",
    "sourcefile",
    "(image|photo|picture|img|source)?(file(name|path)?|path)|photos?|pictures?|img",
    "(image|photo|picture|img|file)?(name|id)",
)
_TAGS = (r"tags?\d*", r"(keyword|label)s?\d*")
_EXIFTOOL = ("(iptc|mwg|xmp|xmpdc|xmplr)?(keywords|subject|hierarchicalsubject)",)


@dataclass(frozen=True)
class Row:
    """One row under the header. Cells are text, stripped and otherwise untouched: NA and 007 stay as they are."""

    line: int
    image: str
    tags: list[str]  #: the cells of the tag columns
    overflow: list[str]  #: cells to the right of the last named column
    extras: dict[str, str]  #: the cells of the optional columns


@dataclass(frozen=True)
class Table:
    file: str
    rows: list[Row]
    singular: bool  #: the header says "tag", not "tags"
    exiftool: bool  #: commas join the keywords, and bars the steps of a keyword's path


def _records(file: str, text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [_GUARD.sub("", cell.strip()) for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"{file}, line {line}: a quotation mark is not closed at the end of its cell, or the cell is too long. "
            'Quote whole cells, and write a quotation mark inside one as "".'
        ) from None


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", fold(cell)) for cell in cells]


def _columns(headings: list[str], patterns: tuple[str, ...]) -> list[int]:
    """The columns that match the first pattern to match any."""
    matches = ([i for i, name in enumerate(headings) if name and re.fullmatch(p, name)] for p in patterns)
    return next(filter(None, matches), [])


def _find_header(file: str, text: str) -> tuple[int, str, list[str]] | None:
    """The first line that names an image and a tag column, with the delimiter under which it does."""
    for number, line in enumerate(islice(io.StringIO(text), _TITLE_ROWS), 1):
        for delimiter in _DELIMITERS:
            _, cells = next(_records(file, line[:100_000], delimiter, strict=False))
            if _columns(_headings(cells), _IMAGE) and _columns(_headings(cells), _TAGS + _EXIFTOOL):
                return number, delimiter, cells
    return None


def _sheets(path: Path) -> Iterator[str]:
    """Each sheet of a workbook, as CSV."""
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        sheet.reset_dimensions()  # the stated size can be wrong, which would cut rows off
        csv.writer(text := io.StringIO(newline=None)).writerows(sheet.values)
        yield text.getvalue()


def read_table(path: Path) -> Table:
    """Read the image, tag and optional columns. Title rows, empty rows and other columns are passed over."""
    file, workbook = path.name, path.suffix.lower() == ".xlsx"
    with reading(path):
        if (sum(part.file_size for part in ZipFile(path).infolist()) if workbook else path.stat().st_size) > MAX_BYTES:
            raise DataError(f"{file} is beyond the limit of {MAX_BYTES // 10**6} MB for a tag table.")
        sheets = [_INVISIBLE.sub("", text) for text in (_sheets(path) if workbook else [read_text(path)])]
    tables = [(text, *place) for text in sheets if (place := _find_header(file, text))]
    if not tables:
        first = "".join(sheets).strip().partition("\n")[0][:80]
        raise DataError(f"{file} has no header with the columns image and tags. It starts {first!r}; add that header.")
    if len(tables) > 1:
        raise DataError(f"{file} has {len(tables)} sheets with the columns image and tags. Join them, or keep one.")
    text, start, delimiter, header = tables[0]
    headings = _headings(header)
    images, tags, keywords = (_columns(headings, patterns) for patterns in (_IMAGE, _TAGS, _EXIFTOOL))
    exiftool = not tags or bool(keywords and "sourcefile" in headings and not _columns(headings, _TAGS[:1]))
    tags = keywords if exiftool else tags
    extras = {name: found for name, pattern in OPTIONAL.items() if (found := _columns(headings, (pattern,)))}
    for name, found in {"image": images, **extras}.items():
        if len(found) > 1:
            names = listing(repr(header[i]) for i in found)
            raise DataError(f"{file}, line {start}: {names} could each be the {name} column. Call just one {name!r}.")
    if not exiftool and len({headings[i].rstrip("s0123456789") for i in tags}) > 1:
        names = listing(repr(header[i]) for i in tags)
        raise DataError(f"{file}, line {start}: {names} could each hold the tags. Call those that do 'tags'.")
    width = max(i for i, cell in enumerate(header) if cell) + 1
    # Unquoted tags can spill over the row's end. That is unambiguous only if no other cell can have spilt.
    may_spill = tags[-1] == width - 1 and sum(map(bool, header)) == 1 + len(tags)

    rows = []
    body = "\n" * start + "".join(text.split("\n", start)[start:])
    for line, cells in _records(file, body, delimiter, strict=True):
        cells += [""] * (width - len(cells))
        repeats_header = (
            fold(cells[images[0]]) == fold(header[images[0]]) and _headings(cells)[:width] == headings[:width]
        )
        if not any(cells) or repeats_header:
            continue
        overflow = [cell for cell in cells[width:] if cell]
        if overflow and not may_spill:
            raise DataError(
                f"{file}, line {line}: {overflow[0][:60]!r} lies beyond the last column. "
                f"Put quotes around a cell that contains {delimiter!r}, or give the column a name."
            )
        optional = {name: cells[found[0]] for name, found in extras.items()}
        rows.append(Row(line, cells[images[0]], [cells[i] for i in tags if cells[i]], overflow, optional))
    if len(tags) > 1 and {cell for row in rows for cell in row.tags} == {"0", "1"}:
        raise DataError(f"{file} has a column of 0 and 1 for each tag. List each photo's tags by name in one column.")
    return Table(file, rows, not exiftool and not any(headings[i].endswith("s") for i in tags), exiftool)
