"""What is learnt about a table before fitting: moments, counts and hashes."""

from libc.float cimport DBL_MAX
from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from rarefit._kernels.hashing cimport GOLDEN, mix
from rarefit._kernels.isa cimport Size, active, centring, linear_of, real
from rarefit._kernels.view cimport FIRST, Column, BlockView, read_numbers, read_slots, weights_of

import numpy as np

ctypedef fused code:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    RUN = 1024  # values converted at once
    SHIFT = 5


def moments(BlockView view not None, Size start, Size stop, const double[::1] weights):
    """Six rows with a value for each numeric column, within its fences.

    They are the weight of its gaps; the weighted sum and sum of squares of its other values, less a
    shift; its least and greatest value or, if it is fenced, the weight beyond each fence; and that
    shift, its first value, which keeps the squares from cancelling.
    """
    view.check_range(start, stop)
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    result = np.zeros((SHIFT + 3, (view.n_numbers + 8) & ~7))  # the fences come last
    if view.is_fenced:
        result[SHIFT + 1:, :view.n_numbers] = view.fences
    else:
        result[3], result[4] = DBL_MAX, -DBL_MAX
    cdef double[:, ::1] out = result
    cdef double[RUN] buffer
    cdef Size i, j
    cdef double value
    with nogil:
        for j in range(view.n_numbers):
            for i in range(start, stop):
                value = read_numbers(&view.dense[j], i, 1, &buffer[0])[0]
                if value == value and (not row_weights or row_weights[i] > 0):
                    out[SHIFT, j] = view.fenced(j, value)
                    break
        if view.single:
            add_moments(view, start, stop, row_weights, out, <float*>buffer)
        else:
            add_moments(view, start, stop, row_weights, out, <double*>buffer)
    return result[:SHIFT + 1, :view.n_numbers]


cdef void add_moments(
    BlockView view, Size start, Size stop, const double* weights, double[:, ::1] out, real* buffer
) noexcept nogil:
    cdef Size j, n, run = RUN, fence_stride = out.shape[1] * view.is_fenced
    if view.matrix:
        run = max(8192 // (view.n_numbers * <Size>sizeof(real) + 1), 16)
    elif view.n_numbers and view.dense[0].stride == view.dense[0].size:
        run = stop - start  # a contiguous column streams best in one go
    while start < stop:
        n = min(run, stop - start)
        if view.matrix:
            linear_of(active(), buffer).moments_rows(
                <const real*>view.matrix + start * view.row_stride, view.row_stride, n,
                view.n_numbers, centring(&out[SHIFT, 0], fence_stride),
                weights + start if weights else NULL, &out[0, 0], out.shape[1],
                run * view.row_stride * sizeof(real))
        else:
            for j in range(view.n_numbers):
                add_column(
                    &view.dense[j], start, start + n, weights, &out[0, j], out.shape[1],
                    fence_stride, buffer)
        start += n


cdef void add_column(
    const Column* column, Size start, Size stop, const double* weights, double* out, Size stride,
    Size fence_stride, real* buffer,
) noexcept nogil:
    cdef Size n
    while start < stop:
        n = min(RUN, stop - start)
        linear_of(active(), buffer).moments_column(
            read_numbers(column, start, n, buffer), n, centring(out + SHIFT * stride, fence_stride),
            weights + start if weights else NULL, out, stride)
        start += n


def sparse_moments(BlockView view not None, Size start, Size stop, const double[::1] weights):
    """Four rows with a value for each sparse column, within its fences.

    They are the weight of its nonzero entries, their weighted squares, and the least and greatest.
    """
    view.check_range(start, stop)
    if not view.is_sparse:
        raise ValueError("The table is not sparse.")
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    result = np.zeros((view.width - FIRST, 5))  # last, the column's value in the present row
    result[:, 2], result[:, 3] = DBL_MAX, -DBL_MAX
    cdef double[:, ::1] out = result
    cdef Size i, entry, column, first, last
    cdef double weight, value
    with nogil:
        for i in range(start, stop):
            view.check_entries(i, i + 1)
            weight = row_weights[i] if row_weights else 1
            first, last = view.entry(i), view.entry(i + 1)
            for entry in range(first, last):  # repeated entries add up
                out[view.entry_column(entry), 4] += view.entry_value(entry)
            for entry in range(first, last):
                column = view.entry_column(entry)
                value, out[column, 4] = view.fenced(column, out[column, 4]), 0
                out[column, 1] += weight * value * value
                if value and weight:
                    out[column, 0] += weight
                    out[column, 2] = min(out[column, 2], value)
                    out[column, 3] = max(out[column, 3], value)
    return result.T[:4]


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
