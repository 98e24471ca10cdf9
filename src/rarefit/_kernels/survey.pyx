"""What is learnt about a table before fitting: moments, counts and hashes."""

from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from rarefit._kernels.hashing cimport GOLDEN, mix
from rarefit._kernels.isa cimport Size, active, linear_of, real
from rarefit._kernels.view cimport FIRST, Column, BlockView, read_numbers, read_slots, weights_of

import numpy as np

ctypedef fused code:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    RUN = 1024


def moments(BlockView view not None, Size start, Size stop, const double[::1] weights):
    """Four rows with a value for each numeric column.

    They are the weight of its gaps; the weighted sum and sum of squares of its other values,
    less a shift; and that shift, its first value, which keeps the squares from cancelling.
    """
    view.check_range(start, stop)
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    result = np.zeros((4, (view.n_numbers + 8) & ~7))
    cdef double[:, ::1] out = result
    cdef double[RUN] buffer
    cdef Size i, j
    cdef double value
    with nogil:
        for j in range(view.n_numbers):
            for i in range(start, stop):
                value = read_numbers(&view.dense[j], i, 1, &buffer[0])[0]
                if value == value and (not row_weights or row_weights[i] > 0):
                    out[3, j] = value
                    break
        if view.single:
            add_moments(view, start, stop, row_weights, out, <float*>buffer)
        else:
            add_moments(view, start, stop, row_weights, out, <double*>buffer)
    return result[:, :view.n_numbers]


cdef void add_moments(
    BlockView view, Size start, Size stop, const double* weights, double[:, ::1] out, real* buffer
) noexcept nogil:
    cdef Size j, n, run = RUN
    if view.matrix:
        run = max(8192 // (view.n_numbers * <Size>sizeof(real) + 1), 16)
    elif view.n_numbers and view.dense[0].stride == view.dense[0].size:
        run = stop - start  # a contiguous column streams best in one go
    while start < stop:
        n = min(run, stop - start)
        if view.matrix:
            linear_of(active(), buffer).moments_rows(
                <const real*>view.matrix + start * view.row_stride, view.row_stride, n,
                view.n_numbers, &out[3, 0], weights + start if weights else NULL, &out[0, 0],
                out.shape[1], run * view.row_stride * sizeof(real))
        else:
            for j in range(view.n_numbers):
                add_column(
                    &view.dense[j], start, start + n, weights, &out[0, j], out.shape[1], buffer)
        start += n


cdef void add_column(
    const Column* column, Size start, Size stop, const double* weights, double* out, Size stride,
    real* buffer,
) noexcept nogil:
    cdef Size n
    while start < stop:
        n = min(RUN, stop - start)
        linear_of(active(), buffer).moments_column(
            read_numbers(column, start, n, buffer), n, out[3 * stride],
            weights + start if weights else NULL, out, stride)
        start += n


def sparse_moments(BlockView view not None, Size start, Size stop, const double[::1] weights):
    """For each sparse column, the weight of its nonzero entries and their weighted squares."""
    view.check_range(start, stop)
    if not view.is_sparse:
        raise ValueError("The table is not sparse.")
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    result = np.zeros((view.width - FIRST, 4))  # then the last row seen, and its value there
    cdef double[:, ::1] out = result
    cdef Size i, entry, column
    cdef double weight, before, value
    with nogil:
        for i in range(start, stop):
            view.check_entries(i, i + 1)
            weight = row_weights[i] if row_weights else 1
            for entry in range(view.entry(i), view.entry(i + 1)):
                column = view.entry_column(entry)
                before = out[column, 3] if out[column, 2] == i else 0  # repeated entries add up
                value = before + view.entry_value(entry)
                out[column, 0] += weight * ((value != 0) - (before != 0))
                out[column, 1] += weight * (value * value - before * before)
                out[column, 2], out[column, 3] = i, value
    return result[:, :2]


def count_codes(const code[:] codes not None, Size n_values, const double[::1] weights):
    """How many rows of nonzero weight have each code; last, how many have none of them."""
    cdef const double* row_weights = weights_of(codes.shape[0], weights)
    if n_values < 0:
        raise ValueError("The number of values is negative.")
    result = np.zeros(n_values + 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef Size i
    with nogil:
        for i in range(codes.shape[0]):
            counts[min(<size_t><Size>codes[i], <size_t>n_values)] += (
                not row_weights or row_weights[i] > 0)
    return result


cdef inline uint64_t hash_cell(Size column, double value) noexcept nogil:
    cdef uint64_t bits
    value = value + 0.0 if value == value else NAN  # one zero, one NaN
    memcpy(&bits, &value, 8)
    return mix(bits + <uint64_t>column * GOLDEN) if bits else 0


def row_hashes(BlockView view not None, Size start, Size stop):
    """A 64-bit hash of each row's values, by which identical rows are found."""
    view.check_range(start, stop)
    result = np.zeros(stop - start, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef double[128] buffer
    cdef int32_t[128] slots
    cdef const double* values
    cdef Size first, n, i, j
    with nogil:
        for first in range(start, stop, 128):
            n = min(128, stop - first)
            for j in range(view.n_numbers):
                values = read_numbers(&view.dense[j], first, n, &buffer[0])
                for i in range(n):
                    hashes[first - start + i] += hash_cell(j, values[i])
            for j in range(<Size>view.nominal.size()):
                read_slots(&view.nominal[j], first, n, view.width, slots)
                for i in range(n):
                    hashes[first - start + i] += hash_cell(-1 - j, slots[i])
            for i in range(first, first + n if view.is_sparse else first):
                for j in range(view.entry(i), view.entry(i + 1)):
                    hashes[i - start] += hash_cell(view.entry_column(j), view.entry_value(j))
    return result
