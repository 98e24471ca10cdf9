"""Any array, data frame or sparse matrix, behind one interface."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from rarefit._data import columns
from rarefit._data.columns import Column

# Up to here, copying a numeric frame is quicker than visiting its columns.
_SHORT_FRAME_ROWS = 8192
_SHORT_FRAME_CELLS = 2**24
# As Polars and Arrow print them.
_PLAIN_TYPES = {"float", "double", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@dataclass(slots=True)
class Table:
    """A user's X. It is a numeric array or CSR `matrix`, or else a list of `columns`."""

    n_rows: int
    n_columns: int
    matrix: Any = None
    columns: list[Column] | None = None
    names: list[Any] | None = None
    backend: str | None = None  # the data frame library

    @property
    def is_sparse(self) -> bool:
        return self.matrix is not None and not isinstance(self.matrix, np.ndarray)

    def column(self, index: int) -> Column:
        return self.matrix[:, index] if self.columns is None else self.columns[index]

    def name(self, index: int) -> Any:
        return index if self.names is None else self.names[index]


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "to_delayed")


def read_table(X: Any) -> Table:
    """Wrap X, sharing its memory wherever the kernels can read it as it is."""
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if sparse.issparse(X):
        return _from_sparse(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect it first, or pass it through Dask.")
    if isinstance(frame, nw.DataFrame):
        return _from_frame(frame)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    # NumPy turns the numbers in a list into text if there is any text beside them.
    return _from_array(np.array(X, object) if array.dtype.kind in "US" else array)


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
            array = array.astype(float if array.dtype.kind in "biuf" else object).filled(np.nan)
        array = np.asarray(array)
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        return Table(array.shape[0], array.shape[1], matrix=array)
    read = [columns.from_array(values, index) for index, values in enumerate(array.T)]
    return Table(array.shape[0], len(read), columns=read)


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


def _from_frame(frame: Any) -> Table:
    """Plain numeric columns are read natively: a wrapper for each costs more than its rows do."""
    n_rows, n_columns = frame.shape
    names, native, library = frame.columns, frame.to_native(), frame.implementation
    table = Table(n_rows, n_columns, names=names, backend=library.value)
    is_short = n_rows <= _SHORT_FRAME_ROWS and n_rows * n_columns <= _SHORT_FRAME_CELLS
    if library.is_pandas():
        table.matrix = _pandas_matrix(native, is_short)
        if table.matrix is not None:
            return table
        plain = [s.to_numpy() if _is_plain(s.dtype) else None for _, s in native.items()]
    elif library.is_polars():
        dtypes = set(native.dtypes)
        kinds = {dtype for dtype in dtypes if str(dtype).lower() in _PLAIN_TYPES}
        if is_short and len(dtypes) == len(kinds) == 1:
            table.matrix = native.to_numpy()
            return table
        plain = [s.to_numpy() if s.dtype in kinds else None for s in native.get_columns()]
    elif library.is_pyarrow():
        plain = [c.to_numpy() if str(c.type) in _PLAIN_TYPES else None for c in native.columns]
    else:
        plain = [None] * n_columns
    table.columns = [
        columns.from_series(frame.get_column(name), name) if values is None else values
        for name, values in zip(names, plain, strict=True)
    ]
    return table


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8


def _pandas_matrix(frame: Any, is_short: bool) -> Any:
    """A numeric frame as one array, if that needs no copy or only a small one."""
    dtypes = set(frame.dtypes.to_numpy())
    if not (frame.size and all(map(_is_plain, dtypes))):
        return None
    if is_short:
        return frame.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
    top = frame.iloc[:2]
    is_view = len(dtypes) == 1 and np.may_share_memory(top.to_numpy(), top.to_numpy())
    return frame.to_numpy() if is_view else None


def make_table(data: dict[str, Any], backend: str | None) -> Any:
    """A result as a data frame of the user's library, or as a dict of arrays."""
    if backend is None:
        return data
    plain = {
        name: values.tolist() if values.dtype == object else values for name, values in data.items()
    }
    return nw.from_dict(plain, backend=backend).to_native()  # type: ignore[arg-type]
