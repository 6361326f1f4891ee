"""Tables on disk: as CSV, as LaTeX, and the published ones."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from mmlib.core.locations import BOOK

type PerColumn = float | Mapping[str, float]
_FORMULA = r"[=+\-@\t\r]"
_LATEX = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})  # pandas leaves these


def published(name: str) -> pd.DataFrame:
    """A table of published numbers from ``data/published``."""
    return pd.read_csv(BOOK / "data" / "published" / f"{name}.csv")


def is_number(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def for_column(setting: PerColumn, name: str, default: float) -> float:
    return setting.get(name, setting.get("*", default)) if isinstance(setting, Mapping) else setting


def rounded(table: pd.DataFrame, decimals: PerColumn) -> pd.DataFrame:
    """Rounded numbers and plain text in flat columns; a named index becomes columns."""
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str).rename_axis(columns=None)
    for name, column in table.items():
        if is_float_dtype(column):
            table[name] = column.astype("float64").round(int(for_column(decimals, name, 3))) + 0.0
        elif not is_number(column):
            table[name] = column.astype(object).where(column.notna(), "").map(str).astype(str)
    return table


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.copy()
    for name, column in table.items():
        if not is_number(column):
            guarded[name] = column.astype(str).str.replace(f"^('*{_FORMULA})", r"'\1", regex=True)
    guarded.columns = guarded.columns.astype(str).str.replace(f"^('*{_FORMULA})", r"'\1", regex=True)
    return guarded.to_csv(index=False, lineterminator="\n")


def read_like(path: Path, like: pd.DataFrame) -> pd.DataFrame:
    """Read what ``to_csv`` gave, with the column types of ``like``."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, skip_blank_lines=False)
    table.columns = table.columns.str.replace(f"^'('*{_FORMULA})", r"\1", regex=True)
    for name, column in table.items():
        if name in like and is_number(like[name]):
            table[name] = column.replace("", "nan").map(float).astype(like[name].dtype)
        else:
            table[name] = column.str.replace(f"^'('*{_FORMULA})", r"\1", regex=True)
    return table


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """A ``booktabs`` tabular, with its caption as a comment. Text is escaped, and a column's decimals agree."""
    texts = table.copy()
    for name, column in table.select_dtypes(float).items():
        places = max((len(f"{value:.8f}".rstrip("0").partition(".")[2]) for value in column), default=0)
        texts[name] = column.map(f"{{:.{places}f}}".format, na_action="ignore")
    layout = "".join("r" if is_number(column) else "l" for _, column in table.items())
    tabular = texts.to_latex(index=False, escape=True, na_rep="", column_format=layout)
    # LaTeX would read a row's opening [ or * as an option of the line break before it.
    tabular = re.sub(r"(?m)^(?=[\[*])", "{}", tabular).translate(_LATEX)
    return f"% {' '.join(caption.split())}\n{tabular}"
