"""From a table's cells to tags: what separates them, and which spellings are the same tag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from mmlib.core.errors import DataError
from mmlib.datasets.user.files import fold
from mmlib.datasets.user.table import Table

_SEPARATORS = re.compile(r"[;|\n；，、]")
_ITEM = re.compile(r"""'([^'\\\n]*)'|"([^"\\\n]*)"|(\d+(?=[\d\s]{0,999}\])|[^][,;|'"()\s][^][,;|'"()\n]*)""")
_LISTS = re.compile(rf"(?:\[(?:[\s,]|{_ITEM.pattern})*+\],?)*")  # as pandas, NumPy and JSON write them
_LIKE_A_LIST = re.compile(r"""([\[({]['"]|\[np\.|\[[^],]*,).*[])}]""")


def _clean(pieces: Iterable[str]) -> list[str]:
    return [tag for piece in pieces if (tag := " ".join(unicodedata.normalize("NFC", piece).split()))]


def _refuse_word_lists(table: Table) -> None:
    """A space belongs to its tag, as in "São Paulo". Stop if the cells look like words in changing combinations."""
    cells = {fold(cell): row.line for row in reversed(table.rows) for cell in row.tags}
    words = [word for cell in cells for word in cell.split()]
    if len(cells) > len(set(words)) or (len(words) > 2.5 * len(cells) and len(words) > len(set(words))):
        cell = max(cells, key=lambda text: text.count(" "))
        raise DataError(
            f"{table.file}, line {cells[cell]}: is {cell[:60]!r} one tag or several? Put semicolons between tags, or "
            "pass the option separator = ' '. If each cell is one tag, call the column 'tag'."
        )


def split_tags(table: Table, separator: str | None = None) -> list[list[str]]:
    """Each row's tags. Semicolons, bars and line breaks separate them; so do commas, where that is certain."""
    cells = [row.tags + row.overflow for row in table.rows]
    if separator is not None:
        if not isinstance(separator, str) or not separator:
            raise DataError(f"The option separator must be a character such as ';' or ' ', not {separator!r}.")
        return [_clean(piece for cell in row for piece in cell.split(separator)) for row in cells]
    if all(_LISTS.fullmatch(",".join(row)) for row in cells):
        return [_clean(map("".join, _ITEM.findall(",".join(row)))) for row in cells]
    for row, found in zip(table.rows, cells, strict=True):
        if _LIKE_A_LIST.fullmatch(cell := ",".join(found)):
            raise DataError(f"{table.file}, line {row.line}: write the list {cell[:60]} as tags between semicolons.")
    if table.exiftool:  # its option -sep may have put semicolons between keywords, and -f writes a dash for none
        between = ";" if any(";" in cell for row in cells for cell in row) else ","
        cells = [[cell.replace("|", between) for cell in row if cell != "-"] for row in cells]

    pieces = [_clean(piece for cell in row for piece in _SEPARATORS.split(cell)) for row in cells]
    separated = any(_SEPARATORS.search(cell) for row in cells for cell in row)
    images = [fold(row.image) for row in table.rows if row.tags]
    one_a_cell = table.singular and (len(set(images)) < len(images) or any(len(row.tags) > 1 for row in table.rows))
    if not (separated or one_a_cell):
        tags = [_clean(part for piece in row for part in piece.split(",")) for row in pieces]
        if not (table.singular or table.exiftool) and all(len(row) < 2 for row in tags):
            _refuse_word_lists(table)
        return tags

    # The table has its own way of listing tags, so a comma may belong to one, as in "Paris, France".
    known = {fold(piece) for row in pieces for piece in row}
    whole = {fold(piece) for row in pieces if one_a_cell or len(row) > 1 for piece in row}
    result = []
    for row, found in zip(table.rows, pieces, strict=True):
        kept: list[str] = []
        for piece in found:
            parts = _clean(piece.split(","))
            if len(parts) < 2 or (not one_a_cell and all(fold(part) in known for part in parts)):
                kept += parts
            elif fold(piece) in whole:
                kept.append(piece)
            else:
                raise DataError(
                    f"{table.file}, line {row.line}: is {piece[:60]!r} one tag or several? Other rows do not separate "
                    "tags by commas. Write it as they do, or pass the option separator = ';' to keep it whole."
                )
        if row.overflow:
            raise DataError(
                f"{table.file}, line {row.line}: {row.overflow[0][:60]!r} lies beyond the last column. "
                "Move it into the tag column, or give its column a name."
            )
        result.append(kept)
    return result


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Each folded name's commonest spelling, in alphabetical order, so that the order of rows does not matter."""
    counts = Counter(names)
    return dict(sorted({fold(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}.items()))
