"""Any array, data frame or sparse matrix, behind one interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from rarefit._data import columns
from rarefit._data.columns import Column
from rarefit._data.series import from_pandas_categories, from_series

# Up to here, copying a numeric frame is quicker than visiting its columns.
_SHORT_FRAME_ROWS = 8192
_SHORT_FRAME_CELLS = 2**24
# As Polars and Arrow print them.
_FLOAT_TYPES = {"float", "double", "float32", "float64"}
_PLAIN_TYPES = _FLOAT_TYPES | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


@dataclass(slots=True)
class Table:
    """A user's X. It is a numeric array or CSR `matrix`, or else a list of `columns`."""

    n_rows: int
    n_columns: int
    matrix: Any = None
    columns: list[Column] | None = None
    names: list[Any] | None = None
    backend: str | None = None  # the data frame library
    # The dtypes of under 64 bits that a frame's columns had, if `matrix` is its float64 copy.
    narrow_dtypes: dict[int, Any] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        return self.matrix is not None and not isinstance(self.matrix, np.ndarray)

    def column(self, index: int) -> Column:
        if self.columns is not None:
            return self.columns[index]
        values = self.matrix[:, index]
        return values.astype(self.narrow_dtypes[index]) if index in self.narrow_dtypes else values

    def name(self, index: int) -> Any:
        return index if self.names is None else self.names[index]


class Columns(Protocol):
    n_columns: int
    names: list[Any] | None


def find_column(parameter: str, item: Any, columns: Columns) -> int:
    """The position of the column that a parameter gives by name or by position."""
    places, names, n_columns = set(), columns.names or [], columns.n_columns
    if isinstance(item, int | np.integer) and -n_columns <= item < n_columns:
        places.add(int(item) % n_columns)
    if item in names:
        places.add(names.index(item))
    if not places:
        raise ValueError(f"{parameter} has {item!r}, which is not a column of X.")
    if len(places) > 1:
        raise ValueError(
            f"{parameter} has {item!r}, which is the name of one column of X and the position of "
            f"another, {names[item]!r}. Pass a list with an item for each column, or name the "
            "columns with text."
        )
    return places.pop()


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "to_delayed")


def read_table(X: Any) -> Table:
    """Wrap X, sharing its memory wherever the kernels can read it as it is."""
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if nw.dependencies.is_pandas_dataframe(X):
        return _from_pandas(X)
    if sparse.issparse(X):
        return _from_sparse(X)
    if (pa := nw.dependencies.get_pyarrow()) and isinstance(X, pa.RecordBatch):
        X = pa.Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect it first, or pass it through Dask.")
    if isinstance(frame, nw.DataFrame):
        return _from_frame(frame)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    if array.ndim < 2:
        _refuse_series_and_dicts(X)
    check_dimensions(array.shape)
    # NumPy gives all cells one type: text beside text, and rounded integers beside floats.
    kind = array.dtype.kind
    if isinstance(X, list | tuple) and (
        kind in "USmM" or (kind == "f" and columns.may_be_rounded(array))
    ):
        array = np.array([list(row) for row in X], object)
    return _from_array(array)


def _refuse_series_and_dicts(X: Any) -> None:
    """They have no `reshape`, which `check_dimensions` would advise."""
    if nw.dependencies.is_into_series(X):
        raise ValueError(
            "X must be a table of rows and columns, but is a series. Reshape your data with "
            "frame[[name]] for one column, or in pandas with frame.iloc[[position]] for one row."
        )
    if isinstance(X[0] if isinstance(X, list | tuple) and X else X, Mapping):
        raise TypeError(
            "Only a fitted model takes dicts. Make a data frame of them: pandas.DataFrame(X)."
        )


def check_dimensions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )


def _from_array(array: Any) -> Table:
    check_dimensions(array.shape)
    if type(array) is not np.ndarray:
        if np.ma.is_masked(array):
            array = _fill_masked(array)
        array = np.asarray(array)
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        return Table(array.shape[0], array.shape[1], matrix=array)
    read = [columns.from_array(values, index) for index, values in enumerate(array.T)]
    return Table(array.shape[0], len(read), columns=read)


def _fill_masked(array: Any) -> Any:
    kind = array.dtype.kind
    if kind in "fmM":
        return array.filled(np.nan if kind == "f" else np.array("NaT", array.dtype))
    if kind in "biu" and not columns.may_be_rounded(floats := array.astype(float).filled(np.nan)):
        return floats
    return array.astype(object).filled(np.nan)


def _from_sparse(matrix: Any) -> Table:
    check_dimensions(matrix.shape)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is a complex sparse matrix.")
    if matrix.format != "csr":
        check_indices(matrix)
        matrix = matrix.tocsr()
    return Table(matrix.shape[0], matrix.shape[1], matrix=matrix)


def check_indices(matrix: Any) -> None:
    """Check a sparse matrix before SciPy converts it, which would trust the indices."""
    try:
        if matrix.format in ("csr", "csc", "bsr"):
            # The check tidies up the matrix that it is called on, so that is a new one.
            shared = (matrix.data, matrix.indices, matrix.indptr)
            type(matrix)(shared, shape=matrix.shape).check_format(full_check=True)
        elif matrix.format == "coo":
            type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
    except ValueError as error:
        raise ValueError(f"The sparse matrix has an index out of range: {error}") from error


def without_repeats(matrix: Any) -> Any:
    """A CSR matrix with one entry for each cell, in order."""
    check_indices(matrix)
    if matrix.has_canonical_format:
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return matrix


def _from_pandas(frame: Any) -> Table:
    """Numbers and categories are read natively, since narwhals takes 0.2 ms to wrap a column."""
    n_rows, n_columns = frame.shape
    names = frame.columns.tolist()
    table = Table(n_rows, n_columns, names=names, backend="pandas")
    if len(set(names)) < n_columns:
        nw.from_native(frame)  # whose error names the repeats
    table.matrix, table.narrow_dtypes = _pandas_matrix(frame, _is_short(table))
    if table.matrix is None:
        table.columns = [_pandas_column(series, name) for name, series in frame.items()]
    return table


def _pandas_column(series: Any, name: object) -> Column:
    if _is_plain(series.dtype):
        return series.to_numpy()
    if hasattr(series.dtype, "categories"):
        return from_pandas_categories(series.array, name)
    return from_series(nw.from_native(series, series_only=True), name)


def _is_short(table: Table) -> bool:
    return (
        table.n_rows <= _SHORT_FRAME_ROWS and table.n_rows * table.n_columns <= _SHORT_FRAME_CELLS
    )


def _from_frame(frame: Any) -> Table:
    """Plain numeric columns are read natively.

    With 150 of them, a narwhals series for each takes 9 ms in Arrow and 3 in Polars, against 0.5
    here. Its schema alone would at least double the time for a short frame.
    """
    n_rows, n_columns = frame.shape
    names, native, library = frame.columns, frame.to_native(), frame.implementation
    table = Table(n_rows, n_columns, names=names, backend=library.value)
    plain: list[Column | None] = [None] * n_columns
    if library.is_polars():
        dtypes = native.dtypes
        kinds = {dtype: str(dtype).lower() for dtype in set(dtypes)}
        if _is_short(table) and len(kinds) == 1:
            matrix = _read_plain(native, kinds[dtypes[0]], list)
            if isinstance(matrix, np.ndarray):
                table.matrix = matrix
                return table
        pairs = zip(native.get_columns(), dtypes, strict=True)
        plain = [_read_plain(series, kinds[dtype], series.to_list) for series, dtype in pairs]
    elif library.is_pyarrow():
        plain = [_read_plain(c, str(c.type), c.to_pylist) for c in native.columns]
    table.columns = [
        from_series(frame.get_column(name), name) if values is None else values
        for name, values in zip(names, plain, strict=True)
    ]
    return table


def _read_plain(native: Any, kind: str, cells: Callable[[], list[Any]]) -> Column | None:
    """Polars or Arrow data, if its type is plain."""
    if kind not in _PLAIN_TYPES:
        return None
    values = native.to_numpy()
    if kind in _FLOAT_TYPES or values.dtype.kind != "f":
        return values
    # Integers with nulls. Polars gives float32 for narrow ones, which would set the precision.
    return columns.from_rounded(values.astype(np.float64, copy=False), cells)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8


def _pandas_matrix(frame: Any, is_short: bool) -> tuple[Any, dict[int, Any]]:
    """A numeric frame's `matrix` and `narrow_dtypes`, if that takes a small, exact copy or none."""
    dtypes = frame.dtypes.to_numpy()
    if not (frame.size and all(map(_is_plain, dtypes))):
        return None, {}
    if len(set(dtypes)) == 1 and (is_short or _is_one_block(frame)):
        return frame.to_numpy(), {}
    if not is_short:
        return None, {}
    matrix = frame.to_numpy(np.float64)
    others = {index: dtype for index, dtype in enumerate(dtypes) if dtype.char != "d"}
    narrow = {index: dtype for index, dtype in others.items() if dtype.itemsize < 8}
    wide = [index for index in others if index not in narrow]
    if wide and columns.may_be_rounded(matrix[:, wide[0] : wide[-1] + 1]):
        return None, {}
    return matrix, narrow


def _is_one_block(frame: Any) -> bool:
    top = frame.iloc[:2]
    return np.may_share_memory(top.to_numpy(), top.to_numpy())
