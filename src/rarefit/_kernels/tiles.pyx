"""X·w and Xᵀ·r on one tile of rows, for every layout.

A kernel advances a tile through its rows. `score` reads the tile from memory, the kernel turns
the scores into residuals, and `gather` finds the tile still in cache, so X is read once. Fences
and centres are applied in registers. Short runs are summed in the table's own type, and totals in
float64.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from rarefit._kernels.isa cimport active, centring, linear_of
from rarefit._kernels.view cimport (
    ABOVE, BELOW, FIRST, INTERCEPT, Column, read_numbers, read_slots,
)

cnp.import_array()

ctypedef fused index:
    int32_t
    int64_t

cdef enum:
    ROW_TILE_BYTES = 8 * 1024  # rows stay in L1 beside the next tile
    COLUMN_TILE_BYTES = 256 * 1024  # columns need long runs for the prefetcher, so L2
    INDICATOR_RUN = 512  # rows over which the call for each column pays
    RUN = 2048  # rows summed in the table's type before they move to the totals


cdef inline Size padded(Size count) noexcept nogil:
    return (count + 15) & ~15


cdef class Tile:
    """A window on a table, with the buffers for one sweep. One thread uses it."""


cdef Tile open_tile(
    BlockView view, Size start, Size stop, const double[::1] centres,
    const double[:, ::1] coefficients, double[:, ::1] totals,
):
    """A tile that scores by each row of `coefficients` and gathers into each column of `totals`."""
    view.check_range(start, stop)
    if (
        centres.shape[0] != view.n_dense
        or (coefficients is not None and coefficients.shape[1] != view.width)
        or (totals is not None and totals.shape[0] != view.width)
    ):
        raise ValueError("The centres, coefficients or totals do not match the table.")
    cdef Tile tile = Tile.__new__(Tile)
    cdef Size size = 4 if view.single else 8, n_nominal = view.nominal.size()
    tile.view, tile.start, tile.stop = view, start, stop
    if coefficients is not None:
        tile.coefficients, tile.n_scores = &coefficients[0, 0], coefficients.shape[0]
    if totals is not None:
        tile.totals, tile.n_channels = &totals[0, 0], totals.shape[1]
    tile.in_place = view.n_numbers if view.matrix else 0
    cdef Size row_bytes = max(view.n_dense * size + n_nominal * 4, 1)
    if view.matrix:
        tile.capacity = min(max(ROW_TILE_BYTES // row_bytes, 16), 256)
        if view.n_dense > view.n_numbers:  # an indicator is a column, which needs a longer run
            tile.capacity = min(max(COLUMN_TILE_BYTES // row_bytes, 128), INDICATOR_RUN)
    elif view.is_sparse:
        tile.capacity = 64
    else:
        tile.capacity = min(max(COLUMN_TILE_BYTES // row_bytes, 128), RUN)
    tile.capacity = min(tile.capacity & ~15, padded(stop - start))
    tile.stride = padded(view.n_dense + 1)  # the intercept's sum comes last
    tile.fence_stride = tile.stride * view.is_fenced

    cdef Size per_column = tile.stride * size, per_row = tile.capacity * size
    cdef cnp.npy_intp n_bytes = (
        per_column * (3 + tile.n_scores + tile.n_channels)
        + per_row * (view.n_dense - tile.in_place + 2 + tile.n_scores + tile.n_channels)
        + tile.capacity * 4 * n_nominal + 64
    )
    tile.memory = cnp.PyArray_EMPTY(1, &n_bytes, cnp.NPY_UINT8, 0)
    tile.centres = <char*>((<size_t>cnp.PyArray_DATA(tile.memory) + 63) & ~<size_t>63)
    tile.dense_coefficients = tile.centres + 3 * per_column
    tile.partial_sums = tile.dense_coefficients + per_column * tile.n_scores
    tile.ones = tile.partial_sums + per_column * tile.n_channels
    tile.columns.assign(view.n_dense + 1, <const void*>tile.ones)
    tile.scores = tile.ones + per_row
    tile.residuals = tile.scores + per_row * (tile.n_scores + 1)  # a spare row of scores
    tile.staged = tile.residuals + per_row * tile.n_channels
    tile.slots = <int32_t*>(tile.staged + per_row * (view.n_dense - tile.in_place))
    memset(tile.centres, 0, tile.staged - tile.centres)
    if view.single:
        fill_constants(tile, centres, <float*>tile.ones)
    else:
        fill_constants(tile, centres, <double*>tile.ones)
    return tile


cdef void fill_constants(Tile tile, const double[::1] centres, real* ones) noexcept:
    cdef Size i, j, k
    for i in range(tile.capacity):
        ones[i] = 1
    for j in range(tile.view.n_numbers * tile.view.is_fenced):
        for k in range(2):
            (<real*>tile.centres)[(k + 1) * tile.stride + j] = tile.view.fences[k, j]
    for j in range(tile.view.n_dense):
        (<real*>tile.centres)[j] = centres[j]
        for k in range(tile.n_scores):
            (<real*>tile.dense_coefficients)[k * tile.stride + j] = (
                tile.coefficients[k * tile.view.width + FIRST + j])


cdef int advance(Tile tile, real* kind) except -1 nogil:
    """Load the next rows, or return 0 with the totals complete."""
    cdef Size j
    cdef real* buffer
    cdef const real* values
    tile.start += tile.n
    tile.n = min(tile.capacity, tile.stop - tile.start)
    if tile.unflushed >= RUN or not tile.n:
        flush(tile, <real*>tile.partial_sums)
    if not tile.n:
        return 0
    if tile.view.is_sparse:
        tile.view.check_entries(tile.start, tile.start + tile.n)
        load_entries(tile, kind)
    for j in range(tile.in_place, tile.view.n_dense):
        buffer = <real*>tile.staged + (j - tile.in_place) * tile.capacity
        values = read_numbers(&tile.view.dense[j], tile.start, tile.n, buffer)
        if j >= tile.view.n_numbers:
            indicate(&tile.view.dense[j], values, tile.n, buffer)
            values = buffer
        tile.columns[j] = values
    for j in range(<Size>tile.view.nominal.size()):
        read_slots(
            &tile.view.nominal[j], tile.start, tile.n, tile.view.width,
            tile.slots + j * tile.capacity)
    return 1


cdef inline void indicate(const Column* column, const real* x, Size n, real* out) noexcept nogil:
    cdef Size i
    cdef real fence = column.fence
    if column.side == BELOW:
        for i in range(n):
            out[i] = x[i] < fence
    elif column.side == ABOVE:
        for i in range(n):
            out[i] = x[i] > fence
    else:
        for i in range(n):
            out[i] = x[i] != x[i]


cdef int load_entries(Tile tile, real* kind) except -1 nogil:
    """Point at the values of the tile's sparse entries: in place, or else clamped to the fences."""
    cdef Size i, n = tile.view.entry(tile.start + tile.n) - tile.view.entry(tile.start)
    tile.first_entry = tile.view.entry(tile.start)
    cdef const real* values = <const real*>tile.view.sparse.data + tile.first_entry
    tile.entries = values
    if tile.view.is_fenced:
        tile.fenced_entries.resize(n)
        tile.entries = tile.fenced_entries.data()
        for i in range(n):
            (<real*>tile.entries)[i] = tile.view.fenced(
                tile.view.entry_column(tile.first_entry + i), values[i])
    return 0


cdef inline Size fence_stride(Tile tile, Size column) noexcept nogil:
    return tile.fence_stride if column < tile.view.n_numbers else 0


cdef inline Size alike(Tile tile, Size column) noexcept nogil:
    """How many columns from this one on are of its kind: numbers, indicators, or the intercept."""
    if column < tile.view.n_numbers:
        return tile.view.n_numbers - column
    return max(tile.view.n_dense - column, 1)


cdef void flush(Tile tile, real* sums) noexcept nogil:
    cdef Size channel, j, n_dense = tile.view.n_dense
    for channel in range(tile.n_channels):
        for j in range(n_dense):
            tile.totals[(FIRST + j) * tile.n_channels + channel] += sums[channel * tile.stride + j]
        tile.totals[INTERCEPT * tile.n_channels + channel] += sums[channel * tile.stride + n_dense]
    memset(sums, 0, tile.n_channels * tile.stride * sizeof(real))
    tile.unflushed = 0


cdef void score(Tile tile, real* scores) noexcept nogil:
    """scores[k, i] = the intercept plus row i times coefficients k."""
    cdef Size i, j, k, n = tile.n
    cdef const real* centres = <real*>tile.centres
    cdef const real* dense_coefficients
    cdef const double* coefficients
    cdef const int32_t* slots
    cdef real* z
    cdef real intercept
    for k in range(tile.n_scores):
        coefficients = tile.coefficients + k * tile.view.width
        dense_coefficients = <real*>tile.dense_coefficients + k * tile.stride
        z = scores + k * tile.capacity
        intercept = coefficients[<Size>INTERCEPT]
        for i in range(padded(n)):
            z[i] = intercept
        if tile.in_place:
            linear_of(active(), z).score_rows(
                <const real*>tile.view.matrix + tile.start * tile.view.row_stride,
                tile.view.row_stride, n, tile.in_place, centring(centres, tile.fence_stride),
                dense_coefficients, z, tile.capacity * tile.view.row_stride * sizeof(real))
        j = tile.in_place
        while j < tile.view.n_dense:
            # Scoring and gathering each fetch half of the next tile, so memory is never idle.
            linear_of(active(), z).score_columns(
                <const real**>&tile.columns[j], n, alike(tile, j),
                centring(centres + j, fence_stride(tile, j)), dense_coefficients + j, z,
                tile.capacity * sizeof(real), tile.n_channels > 0)
            j += alike(tile, j)
        for j in range(<Size>tile.view.nominal.size()):
            slots = tile.slots + j * tile.capacity
            for i in range(n):
                z[i] += <real>coefficients[slots[i]]
        if tile.view.is_sparse and tile.view.sparse.wide:
            score_sparse(tile, <const int64_t*>tile.view.sparse.indices, coefficients + FIRST, z)
        elif tile.view.is_sparse:
            score_sparse(tile, <const int32_t*>tile.view.sparse.indices, coefficients + FIRST, z)


cdef void score_sparse(
    Tile tile, const index* indices, const double* coefficients, real* z
) noexcept nogil:
    cdef const index* pointers = <const index*>tile.view.sparse.pointers + tile.start
    cdef const real* data = <const real*>tile.entries
    cdef Size i, entry, end
    cdef double even, odd
    indices += tile.first_entry
    for i in range(tile.n):
        even = odd = 0
        end = pointers[i + 1] - tile.first_entry
        for entry in range(pointers[i] - tile.first_entry, end - 1, 2):
            even += data[entry] * coefficients[indices[entry]]
            odd += data[entry + 1] * coefficients[indices[entry + 1]]
        if (pointers[i + 1] - pointers[i]) & 1:
            even += data[end - 1] * coefficients[indices[end - 1]]
        z[i] += <real>(even + odd)


cdef void gather(Tile tile, const real* residuals) noexcept nogil:
    """totals[j, c] += the sum over rows i of column j times residuals[c, i]."""
    cdef Size channel, j, n = tile.n
    cdef const real* centres = <real*>tile.centres
    cdef const real* r
    cdef real* sums
    cdef int count
    for channel in range(0, tile.n_channels, 3):
        count = min(3, tile.n_channels - channel)
        r = residuals + channel * tile.capacity
        sums = <real*>tile.partial_sums + channel * tile.stride
        if tile.in_place:
            linear_of(active(), r).gather_rows(
                <const real*>tile.view.matrix + tile.start * tile.view.row_stride,
                tile.view.row_stride, n, tile.in_place, centring(centres, tile.fence_stride), r,
                tile.capacity, count, sums, tile.stride,
                2 * tile.capacity * tile.view.row_stride * sizeof(real))
        j = tile.in_place
        while j <= tile.view.n_dense:  # the intercept's column of ones comes last
            linear_of(active(), r).gather_columns(
                <const real**>&tile.columns[j], n, alike(tile, j),
                centring(centres + j, fence_stride(tile, j)), r, tile.capacity, count, sums + j,
                tile.stride, 3 * tile.capacity * sizeof(real) // 2)
            j += alike(tile, j)
        # Constant counts let the compiler unroll the scatter.
        if count == 3:
            scatter(tile, r, 3, tile.totals + channel)
        elif count == 2:
            scatter(tile, r, 2, tile.totals + channel)
        else:
            scatter(tile, r, 1, tile.totals + channel)
    tile.unflushed += n


cdef inline void scatter(Tile tile, const real* r, int count, double* totals) noexcept nogil:
    """Add each row's residuals to its categories and sparse entries."""
    cdef Size i, j, c, n_nominal = tile.view.nominal.size(), step = tile.n_channels
    cdef Size capacity = tile.capacity
    cdef double[3] row
    cdef double* total
    if not (n_nominal or tile.view.is_sparse):
        return
    for i in range(tile.n):
        for c in range(count):
            row[c] = r[c * capacity + i]
        for j in range(n_nominal):
            total = totals + tile.slots[j * capacity + i] * step
            for c in range(count):
                total[c] += row[c]
        if not tile.view.is_sparse:
            continue
        if tile.view.sparse.wide:
            scatter_sparse(
                <const int64_t*>tile.view.sparse.pointers + tile.start + i,
                <const int64_t*>tile.view.sparse.indices, <const real*>tile.entries,
                tile.first_entry, row, count, totals + FIRST * step, step)
        else:
            scatter_sparse(
                <const int32_t*>tile.view.sparse.pointers + tile.start + i,
                <const int32_t*>tile.view.sparse.indices, <const real*>tile.entries,
                tile.first_entry, row, count, totals + FIRST * step, step)


cdef inline void scatter_sparse(
    const index* pointers, const index* indices, const real* data, Size first, const double* row,
    int count, double* totals, Size step,
) noexcept nogil:
    cdef Size entry, c
    cdef double value
    cdef double* total
    for entry in range(pointers[0], pointers[1]):
        value, total = data[entry - first], totals + indices[entry] * step
        for c in range(count):
            total[c] += value * row[c]
