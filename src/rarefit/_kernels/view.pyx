"""A table as the kernels see it: pointers into the caller's arrays, of any layout and dtype."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)

import numpy as np

cnp.import_array()

ctypedef fused stored:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double

ctypedef fused code:
    int8_t
    int16_t
    int32_t
    int64_t

INTERCEPT_SLOT, FIRST_SLOT = INTERCEPT, FIRST
BELOW_SIDE, ABOVE_SIDE, GAP_SIDE = BELOW, ABOVE, GAP

# C++17 has no half-precision type, so a table converts it.
cdef const float[::1] HALVES
with np.errstate(invalid="ignore"):  # Arm objects to the signalling NaNs among them
    HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


cdef class BlockView:
    """A read-only view that copies nothing but unaligned or byte-swapped arrays.

    `Block` describes the arguments. A category column's `features` give each code's feature, and
    any other code takes the last of them; where they are None, the codes are features already.
    """

    def __init__(
        self, Size n_rows, numbers, indicators, categories, Size n_features,
        const double[:, ::1] fences=None,
    ):
        cdef Column column
        cdef const int32_t[::1] lookup
        cdef Size j
        self.n_rows, self.width, self.owners = n_rows, FIRST + n_features, []

        if isinstance(numbers, np.ndarray):
            if numbers.ndim != 2:
                raise ValueError("The numbers must have two dimensions.")
            column = self.describe(numbers)
            numbers = self.owners[0]
            step = numbers.strides[1]
            self.single = column.kind == b"f" and column.size == 4
            if column.kind == b"f" and column.size >= 4 and step == column.size < column.stride:
                self.matrix, self.row_stride = column.data, column.stride // column.size
            self.dense.assign(<Size>numbers.shape[1], column)
            for j in range(<Size>self.dense.size()):
                self.dense[j].data += j * <Size>step
        elif isinstance(numbers, list):
            for array in numbers:
                self.dense.push_back(self.describe(array))
            self.single = len(numbers) > 0 and all([array.dtype.char == "f" for array in numbers])
        else:
            self._take_sparse(numbers)

        self.n_numbers = self.dense.size()
        if fences is not None:
            j = n_features if self.is_sparse else self.n_numbers
            if not (fences.shape[0] == 2 and fences.shape[1] == j):
                raise ValueError("The fences do not match the numbers.")
            self.fences, self.is_fenced = fences, True
        for j, side in indicators:
            self.dense.push_back(self.dense.at(j))
            if side != GAP and not (self.is_fenced and side in (BELOW, ABOVE)):
                raise ValueError("An indicator marks a gap, or the values beyond a fence.")
            self.dense.back().side = side
            self.dense.back().fence = 0 if side == GAP else fences[<Size>side, j]
        self.n_dense = self.dense.size()
        if n_features < self.n_dense:
            raise ValueError("There are fewer features than dense columns.")

        for codes, features in categories:
            column = self.describe(codes)
            if column.kind != b"i":
                raise TypeError("Category codes must be signed integers.")
            if features is not None:
                lookup = features
                if not lookup.shape[0]:
                    raise ValueError("A category column needs at least one feature.")
                column.features, column.n_features = &lookup[0], lookup.shape[0]
                self.owners.append(features)
            self.nominal.push_back(column)

    cdef Column describe(self, array) except *:
        cdef cnp.ndarray values = array
        if not cnp.PyArray_ISBEHAVED_RO(values):
            values = values.astype(values.dtype.newbyteorder("="))
        cdef char kind = values.descr.kind
        cdef int size = cnp.PyArray_ITEMSIZE(values)
        if kind not in b"biuf" or size > 8:
            raise TypeError(f"The kernels cannot read dtype {values.dtype}.")
        if values.ndim == 0 or values.shape[0] != self.n_rows:
            raise ValueError("The columns differ in length.")
        self.owners.append(values)
        return Column(
            cnp.PyArray_BYTES(values), values.strides[0], b"u" if kind == b"b" else kind, size,
            NULL, 0, GAP, 0)

    def _take_sparse(self, matrix):
        self.single = matrix.dtype == np.float32
        index = np.result_type(matrix.indices, matrix.indptr, np.int32)
        data = np.require(matrix.data, np.float32 if self.single else np.float64, ["C", "A"])
        indices = np.require(matrix.indices, index, ["C", "A"])
        pointers = np.require(matrix.indptr, index, ["C", "A"])
        if matrix.shape != (self.n_rows, self.width - FIRST):
            raise ValueError("The sparse matrix does not match the coefficient vector.")
        if (
            len(pointers) != self.n_rows + 1
            or pointers[0] < 0
            or pointers[self.n_rows] > min(len(data), len(indices))
            or (pointers[1:] < pointers[:self.n_rows]).any()
        ):
            raise ValueError("The sparse matrix is damaged: its indptr is out of range.")
        self.owners += [data, indices, pointers]
        self.is_sparse = True
        self.sparse = Sparse(
            cnp.PyArray_DATA(data), cnp.PyArray_DATA(indices), cnp.PyArray_DATA(pointers),
            index.itemsize == 8)

    cdef Size entry(self, Size row) noexcept nogil:
        """Where a sparse row's entries start."""
        if self.sparse.wide:
            return (<const int64_t*>self.sparse.pointers)[row]
        return (<const int32_t*>self.sparse.pointers)[row]

    cdef Size entry_column(self, Size entry) noexcept nogil:
        if self.sparse.wide:
            return (<const int64_t*>self.sparse.indices)[entry]
        return (<const int32_t*>self.sparse.indices)[entry]

    cdef double entry_value(self, Size entry) noexcept nogil:
        if self.single:
            return (<const float*>self.sparse.data)[entry]
        return (<const double*>self.sparse.data)[entry]

    cdef double fenced(self, Size number, double value) noexcept nogil:
        """Infinity and NaN stay as they are, for the caller to find."""
        if not self.is_fenced or value - value != 0:
            return value
        return min(max(value, self.fences[BELOW, number]), self.fences[ABOVE, number])

    cdef Size read_feature(
        self, Size feature, Size start, Size n, double fill, double* out
    ) noexcept nogil:
        """`n` values of an indicator, or of a number within its fences and with gaps filled.

        Returns a row that is not finite, or else -1.
        """
        cdef const Column* column = &self.dense[feature]
        cdef const double* values = read_numbers(column, start, n, out)
        cdef double sign = 1 if column.side == ABOVE else -1, fence = column.fence
        cdef Size i
        if feature >= self.n_numbers:
            for i in range(n):
                out[i] = (
                    values[i] != values[i] if column.side == GAP
                    else sign * values[i] > sign * fence)
            return -1
        cdef double has_infinity = 0  # a float, so that the loop is vectorised
        for i in range(n):
            out[i] = values[i] if values[i] == values[i] else fill
            has_infinity = has_infinity if fabs(out[i]) < INFINITY else 1
        for i in range(n if has_infinity else 0):
            if not fabs(out[i]) < INFINITY:
                return start + i
        cdef double low, high
        if self.is_fenced:
            low, high = self.fences[BELOW, feature], self.fences[ABOVE, feature]
            for i in range(n):
                out[i] = min(max(out[i], low), high)
        return -1

    cdef int check_range(self, Size start, Size stop) except -1:
        if not 0 <= start <= stop <= self.n_rows:
            raise IndexError(f"Rows {start} to {stop} are not in a table of {self.n_rows}.")
        return 0

    cdef int check_entries(self, Size start, Size stop) except -1 nogil:
        """Check sparse indices as their rows are about to be used, which costs no extra read."""
        cdef Size entry, first = self.entry(start), last = self.entry(stop)
        cdef uint64_t limit = self.width - FIRST
        cdef uint32_t narrow_limit = min(limit, <uint64_t>0x80000000U), beyond = 0
        if self.sparse.wide:
            for entry in range(first, last):
                beyond |= (<const uint64_t*>self.sparse.indices)[entry] >= limit
        else:
            for entry in range(first, last):
                beyond |= (<const uint32_t*>self.sparse.indices)[entry] >= narrow_limit
        if beyond:
            with gil:
                raise ValueError("The sparse matrix is damaged: a column index is out of range.")
        return 0


cdef const double* weights_of(Size n_rows, const double[::1] weights) except? NULL:
    """The row weights, or NULL for ones."""
    if weights is None:
        return NULL
    if weights.shape[0] != n_rows:
        raise ValueError("The row weights do not match the table.")
    return &weights[0]


cdef inline void convert(const stored* values, Size stride, Size n, real* out) noexcept nogil:
    cdef Size i
    for i in range(n):
        out[i] = <real>values[i * stride]


cdef const real* read_numbers(
    const Column* column, Size start, Size n, real* buffer
) noexcept nogil:
    """`n` values of a column: in place if they are contiguous and of this type, else in buffer."""
    cdef const char* at = column.data + start * column.stride
    cdef Size i, step = column.stride // column.size
    cdef bint is_signed = column.kind == b"i"
    if column.kind == b"f":
        if step == 1 and column.size == sizeof(real):
            return <const real*>at
        if column.size == 8:
            convert(<const double*>at, step, n, buffer)
        elif column.size == 4:
            convert(<const float*>at, step, n, buffer)
        else:
            for i in range(n):
                buffer[i] = HALVES[(<const uint16_t*>at)[i * step]]
    elif column.size == 1 and is_signed:
        convert(<const int8_t*>at, step, n, buffer)
    elif column.size == 1:
        convert(<const uint8_t*>at, step, n, buffer)
    elif column.size == 2 and is_signed:
        convert(<const int16_t*>at, step, n, buffer)
    elif column.size == 2:
        convert(<const uint16_t*>at, step, n, buffer)
    elif column.size == 4 and is_signed:
        convert(<const int32_t*>at, step, n, buffer)
    elif column.size == 4:
        convert(<const uint32_t*>at, step, n, buffer)
    elif is_signed:
        convert(<const int64_t*>at, step, n, buffer)
    else:
        convert(<const uint64_t*>at, step, n, buffer)
    return buffer


cdef inline void look_up(
    const code* codes, const Column* column, Size n, Size width, int32_t* slots
) noexcept nogil:
    cdef Size i, step = column.stride // column.size
    cdef size_t slot, last = column.n_features - 1
    cdef const int32_t* lookup = column.features
    for i in range(n):
        slot = <size_t><Size>codes[i * step]
        if lookup:
            slot = lookup[min(slot, last)]
        slot += <size_t>FIRST
        slots[i] = slot if slot < <size_t>width else <size_t>NEUTRAL


cdef void read_slots(
    const Column* column, Size start, Size n, Size width, int32_t* slots
) noexcept nogil:
    """The place of `n` rows' categories in a coefficient vector; always a valid one."""
    cdef const char* at = column.data + start * column.stride
    if column.size == 1:
        look_up(<const int8_t*>at, column, n, width, slots)
    elif column.size == 2:
        look_up(<const int16_t*>at, column, n, width, slots)
    elif column.size == 4:
        look_up(<const int32_t*>at, column, n, width, slots)
    else:
        look_up(<const int64_t*>at, column, n, width, slots)
