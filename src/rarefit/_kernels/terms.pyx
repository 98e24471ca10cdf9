"""What each column adds to each row's linear score, and which columns add most."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from rarefit._kernels.isa cimport Size, active
from rarefit._kernels.view cimport FIRST, BlockView, read_slots

import numpy as np

cdef enum:
    TILE = 256  # rows, which stay in cache while a row-major table is read column by column
    WIDEST = 8  # doubles in a vector


def terms(
    BlockView view not None, Size start, Size stop, const double[::1] centres not None,
    const double[::1] coefficients not None, const int32_t[::1] columns not None,
    const double[::1] offsets not None, double[:, :] out not None,
):
    """Fill [column, row] with the offset, and the terms of the features in that column.

    `columns` has one for each number, indicator and list of levels. Returns whether all values
    were finite, or gaps in a dense table.
    """
    view.check_range(start, stop)
    cdef Size i, j, n, first = start, n_nominal = view.nominal.size()
    cdef Size n_sources = view.width - FIRST if view.is_sparse else view.n_dense + n_nominal
    cdef bint fits = (
        coefficients.shape[0] == view.width and centres.shape[0] == view.n_dense
        and columns.shape[0] == n_sources
        and out.shape[0] == offsets.shape[0] and out.shape[1] == stop - start
        and (out.strides[1] == sizeof(double) or out.shape[1] < 2))
    for j in range(columns.shape[0]):
        fits &= 0 <= columns[j] < offsets.shape[0]
    if not fits:
        raise ValueError("The coefficients or the columns do not match the table.")
    cdef bint are_finite = True
    cdef double* row
    cdef double values[TILE]
    cdef int32_t slots[TILE]
    with nogil:
        while first < stop:
            n = min(stop - first, <Size>TILE)
            for j in range(offsets.shape[0]):
                row = &out[j, first - start]
                for i in range(n):
                    row[i] = offsets[j]
            for j in range(view.n_dense):
                are_finite &= view.read_feature(j, first, n, centres[j], values) < 0
                row = &out[columns[j], first - start]
                for i in range(n):
                    row[i] += coefficients[FIRST + j] * (values[i] - centres[j])
            for j in range(n_nominal):
                read_slots(&view.nominal[j], first, n, view.width, slots)
                row = &out[columns[view.n_dense + j], first - start]
                for i in range(n):
                    row[i] += coefficients[slots[i]]
            first += n
        if view.is_sparse:
            view.check_entries(start, stop)
            for i in range(start, stop):
                for n in range(view.entry(i), view.entry(i + 1)):
                    j = view.entry_column(n)
                    are_finite &= fabs(view.entry_value(n)) < INFINITY
                    out[columns[j], i - start] += (
                        coefficients[FIRST + j] * view.fenced(j, view.entry_value(n)))
    return are_finite


cdef inline bint any_above(const double* values, const double* limits, Size n) noexcept nogil:
    cdef Size i
    for i in range(n):
        if values[i] > limits[i]:
            return True
    return False


def largest(const double[:, :] values not None, Size count):
    """For [column, row], each row's `count` largest values above zero, and their columns.

    Both are [row, rank], with zeros where a row has no more. Ties go to the earlier column.
    """
    cdef Size i, j, rank, n, first = 0, n_rows = values.shape[1]
    if count < 1 or (values.strides[1] != sizeof(double) and n_rows > 1):
        raise ValueError("The count must be positive, and each column contiguous.")
    result = np.empty((n_rows, count)), np.empty((n_rows, count), np.intp)
    cdef Size stride = min((n_rows + WIDEST) // WIDEST * WIDEST, <Size>TILE)
    cdef double[:, ::1] found = result[0], kept = np.empty((count, stride))
    cdef Size[:, ::1] found_columns = result[1]
    cdef int64_t[:, ::1] columns = np.empty((count, stride), np.int64)
    with nogil:
        while first < n_rows:
            n = min(n_rows - first, stride)
            kept[...], columns[...] = 0, 0
            for j in range(values.shape[0]):
                # A very wide table comes a few rows at a time, and few of its values enter.
                if n > WIDEST or any_above(&values[j, first], &kept[count - 1, 0], n):
                    active().keep_largest(
                        &values[j, first], n, j, &kept[0, 0], &columns[0, 0], stride, count)
            for i in range(n):
                for rank in range(count):
                    found[first + i, rank] = kept[rank, i]
                    found_columns[first + i, rank] = columns[rank, i]
            first += n
    return result
