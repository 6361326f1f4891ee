"""Input checks shared by every estimator. The arrays returned may be the caller's own: never write to them."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from mmlib.core.errors import DataError

#: The largest matrix that is held densely: 4 GB in float32.
MAX_ENTRIES = 1_000_000_000


def check_size(shape: tuple[int, ...], name: str) -> None:
    """Refuse a dense matrix beyond ``MAX_ENTRIES``, before it is allocated."""
    if np.prod(shape, dtype=float) > MAX_ENTRIES:
        size = " x ".join(f"{side:,}" for side in shape)
        raise DataError(f"{name} is {size}, beyond the limit of {MAX_ENTRIES:,} entries.")


def dense(matrix: Any, name: str) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    if not sparse.issparse(matrix):
        return matrix
    check_size(matrix.shape, name)
    try:
        return matrix.toarray()
    except MemoryError as error:
        raise DataError(f"{name} must be made dense, and does not fit in memory. {error}.") from None


def check_features(X: Any, name: str = "X", dtype: type = np.float32, non_negative: bool = False) -> np.ndarray:
    """Return a dense, finite, C-ordered images x dimensions matrix."""
    return check_array(dense(X, name), dtype=dtype, order="C", input_name=name, ensure_non_negative=non_negative)


def check_columns(frame: Any, expected: Iterable[Any], name: str) -> None:
    """Refuse a data frame whose columns have other labels, or another order. An array has none to compare."""
    for given, label in zip(getattr(frame, "columns", ()), expected, strict=False):
        if given != label:
            raise ValueError(f"{name} has the column {given!r} where {label!r} belongs. Keep one order of columns.")


def _check_tag_shape(shape: tuple[int, ...], n_rows: int | None, name: str) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} must be an images x tags matrix of 0 and 1, but its shape is {shape}.")
    if n_rows is not None and shape[0] != n_rows:
        raise ValueError(f"{name} has {shape[0]} rows, but there are {n_rows} images.")


def check_tags(Y: Any, n_rows: int | None = None, name: str = "Y") -> np.ndarray:
    """Return a dense images x tags matrix of 0 and 1. It is uint8, so convert it before a matrix product."""
    if Y is None:
        raise ValueError(f"This estimator requires y to be passed, but the target y is None: pass the tags {name}.")
    Y = np.asarray(dense(Y, name))
    _check_tag_shape(Y.shape, n_rows, name)
    if not (Y.dtype.kind in "bu" and Y.max() <= 1) and (wrong := (Y != 0) & (Y != 1)).any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(f"{name} must hold only 0 and 1, but {name}[{row}, {column}] is {Y[row, column]}.")
    return np.ascontiguousarray(Y, dtype=np.uint8)


def check_sparse_tags(Y: Any, n_rows: int | None = None, name: str = "Y") -> sparse.csr_array:
    """``check_tags`` for large vocabularies: a CSR array of ones, with no dense copy of a sparse ``Y``."""
    if not sparse.issparse(Y):
        return sparse.csr_array(check_tags(Y, n_rows, name))
    _check_tag_shape(Y.shape, n_rows, name)
    Y = sparse.csr_array(Y, copy=True)
    Y.sum_duplicates()
    Y.eliminate_zeros()
    if (Y.data != 1).any():
        raise ValueError(f"{name} must hold only 0 and 1, but it holds {Y.data[Y.data != 1][0]}.")
    return Y.astype(np.uint8)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a setting that is not one of ``choices``."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = np.inf,
    *,
    integer: bool = False,
    strict: bool = False,
) -> None:
    """Refuse a setting outside [low, high], or outside (low, high) if ``strict``."""
    typed = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if not (typed and np.isfinite(value) and (low < value < high if strict else low <= value <= high)):
        span = f"({low}, {high})" if strict else f"[{low}, {high}]"
        raise ValueError(f"{name} must be {'an integer' if integer else 'a number'} in {span}, not {value!r}.")
