"""What is learnt about a table before fitting: moments, twins, and a sample of its rows."""

from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size, active, linear_of, real
from rarefit._kernels.rows cimport FIRST, Column, Rows, read_numbers, read_slots, weights_of

import numpy as np

ctypedef fused code:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    RUN = 1024


def moments(Rows rows not None, Size start, Size stop, const double[::1] row_weights):
    """Four rows with a value for each numeric column.

    They are the weight of its gaps; the weighted sum and sum of squares of its other values,
    less a shift; and that shift, its first value, which keeps the squares from cancelling.
    """
    rows.check_range(start, stop)
    cdef const double* weights = weights_of(rows.n_rows, row_weights)
    result = np.zeros((4, (rows.n_numbers + 8) & ~7))
    cdef double[:, ::1] out = result
    cdef double[RUN] buffer
    cdef Size i, j
    cdef double value
    with nogil:
        for j in range(rows.n_numbers):
            for i in range(start, stop):
                value = read_numbers(&rows.dense[j], i, 1, &buffer[0])[0]
                if value == value and (not weights or weights[i] > 0):
                    out[3, j] = value
                    break
        if rows.single:
            add_moments(rows, start, stop, weights, out, <float*>buffer)
        else:
            add_moments(rows, start, stop, weights, out, <double*>buffer)
    return result[:, :rows.n_numbers]


cdef void add_moments(
    Rows rows, Size start, Size stop, const double* weights, double[:, ::1] out, real* buffer
) noexcept nogil:
    cdef Size j, n, run = RUN
    if rows.matrix:
        run = max(8192 // (rows.n_numbers * <Size>sizeof(real) + 1), 16)
    elif rows.n_numbers and rows.dense[0].stride == rows.dense[0].size:
        run = stop - start  # a contiguous column streams best in one go
    while start < stop:
        n = min(run, stop - start)
        if rows.matrix:
            linear_of(active(), buffer).moments_rows(
                <const real*>rows.matrix + start * rows.row_stride, rows.row_stride, n,
                rows.n_numbers, &out[3, 0], weights + start if weights else NULL, &out[0, 0],
                out.shape[1], run * rows.row_stride * sizeof(real))
        else:
            for j in range(rows.n_numbers):
                add_column(
                    &rows.dense[j], start, start + n, weights, &out[0, j], out.shape[1], buffer)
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


def sparse_moments(Rows rows not None, Size start, Size stop, const double[::1] row_weights):
    """For each sparse column, the weight of its nonzero entries and their weighted squares."""
    rows.check_range(start, stop)
    if not rows.is_sparse:
        raise ValueError("The table is not sparse.")
    cdef const double* weights = weights_of(rows.n_rows, row_weights)
    result = np.zeros((rows.width - FIRST, 4))  # then the last row seen, and its value there
    cdef double[:, ::1] out = result
    cdef Size i, entry, column
    cdef double weight, before, value
    with nogil:
        for i in range(start, stop):
            rows.check_entries(i, i + 1)
            weight = weights[i] if weights else 1
            for entry in range(rows.entry(i), rows.entry(i + 1)):
                column = rows.entry_column(entry)
                before = out[column, 3] if out[column, 2] == i else 0  # repeated entries add up
                value = before + rows.entry_value(entry)
                out[column, 0] += weight * ((value != 0) - (before != 0))
                out[column, 1] += weight * (value * value - before * before)
                out[column, 2], out[column, 3] = i, value
    return result[:, :2]


def count_codes(const code[:] codes not None, Size n_values, const double[::1] row_weights):
    """How many rows of nonzero weight have each code; last, how many have none of them."""
    cdef const double* weights = weights_of(codes.shape[0], row_weights)
    if n_values < 0:
        raise ValueError("The number of values is negative.")
    result = np.zeros(n_values + 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef Size i
    with nogil:
        for i in range(codes.shape[0]):
            counts[min(<size_t><Size>codes[i], <size_t>n_values)] += not weights or weights[i] > 0
    return result


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """SplitMix64's finaliser: every input bit reaches every output bit."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t hash_cell(Size column, double value) noexcept nogil:
    cdef uint64_t bits
    value = value + 0.0 if value == value else NAN  # one zero, one NaN
    memcpy(&bits, &value, 8)
    return mix(bits + <uint64_t>column * 0x9E3779B97F4A7C15ULL) if bits else 0


def row_hashes(Rows rows not None, Size start, Size stop):
    """A 64-bit hash of each row's values, by which identical rows are found."""
    rows.check_range(start, stop)
    result = np.zeros(stop - start, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef double[128] buffer
    cdef int32_t[128] slots
    cdef const double* values
    cdef Size first, n, i, j
    with nogil:
        for first in range(start, stop, 128):
            n = min(128, stop - first)
            for j in range(rows.n_numbers):
                values = read_numbers(&rows.dense[j], first, n, &buffer[0])
                for i in range(n):
                    hashes[first - start + i] += hash_cell(j, values[i])
            for j in range(<Size>rows.nominal.size()):
                read_slots(&rows.nominal[j], first, n, rows.width, slots)
                for i in range(n):
                    hashes[first - start + i] += hash_cell(-1 - j, slots[i])
            for i in range(first, first + n if rows.is_sparse else first):
                for j in range(rows.entry(i), rows.entry(i + 1)):
                    hashes[i - start] += hash_cell(rows.entry_column(j), rows.entry_value(j))
    return result


cdef inline Size doublings(double ratio) noexcept nogil:
    """How often 1 must double to pass `ratio`."""
    cdef int64_t bits
    memcpy(&bits, &ratio, 8)
    return max((bits >> 52) - 1022, 0)


def draw(
    const uint8_t[::1] labels not None, const double[::1] row_weights, uint64_t key,
    const double[::1] rates not None, const double[::1] scores, const double[::1] cuts not None,
):
    """Sample rows independently, and return them with their chances of being drawn.

    A row's chance is its class's rate. For class 0, it doubles at each of the ascending `cuts`
    that its score passes. The luck of the n-th row of nonzero weight is a hash of `key` + n, so
    the sample does not depend on how the rows are split up.
    """
    cdef Size i, tier, n = labels.shape[0], n_cuts = cuts.shape[0]
    cdef const double* weights = weights_of(n, row_weights)
    if not rates.shape[0] or (n_cuts and (scores is None or scores.shape[0] != n)):
        raise ValueError("The rates or scores do not match the labels.")
    cdef vector[Size] rows
    cdef vector[double] chances
    cdef double luck, chance, spacing = 1 / rates[0]
    with nogil:
        for i in range(n):
            if weights and weights[i] == 0:
                continue
            key += 1
            luck = <int64_t>(mix(key * 0x9E3779B97F4A7C15ULL) >> 11) * (1.0 / 9007199254740992.0)
            chance = rates[min(<Size>labels[i], rates.shape[0] - 1)]
            if n_cuts and labels[i] == 0:
                # Most rows fail at the one cut that their luck needs, with no search for a tier.
                tier = min(doublings(luck * spacing), n_cuts)
                if tier and not scores[i] > cuts[tier - 1]:
                    continue
                tier = 0
                while tier < n_cuts and scores[i] > cuts[tier]:
                    tier += 1
                    chance *= 2
            if luck < chance:
                rows.push_back(i)
                chances.push_back(min(chance, 1.0))
    drawn, drawn_chances = np.empty(rows.size(), np.intp), np.empty(rows.size())
    cdef Size[::1] rows_out = drawn
    cdef double[::1] chances_out = drawn_chances
    for i in range(<Size>rows.size()):
        rows_out[i], chances_out[i] = rows[i], chances[i]
    return drawn, drawn_chances
