"""Cumulative histograms: for each feature and bin, the sum of the rows in that bin or below.

A leaf's histogram less one child's is the other's, so only the smaller child's rows are read.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memset

from rarefit._kernels.builtins cimport prefetch

import numpy as np


cdef enum:
    AHEAD = 12  # rows, which hide a read from the last level of cache


def histogram(Drawn drawn not None, const uint32_t[::1] rows not None):
    """Of some of the drawn rows, with one feature after another."""
    if (np.asarray(rows) >= drawn.n_rows).any():
        raise IndexError("A row was not drawn.")
    result = np.empty(drawn.starts.back(), np.uint64)
    cdef uint64_t[::1] out = result
    accumulate(drawn, &rows[0], rows.shape[0], &out[0])
    return result


cdef void accumulate(Drawn drawn, const uint32_t* rows, Size n, uint64_t* out) noexcept nogil:
    cdef Size i, j, first, last, width = drawn.features.size()
    cdef const uint16_t* places = drawn.places.data()
    cdef const uint64_t* sums = drawn.sums.data()
    cdef const uint16_t* row
    cdef uint64_t total
    memset(out, 0, drawn.starts.back() * sizeof(uint64_t))
    # Row by row, so that successive additions go to different features, and none waits.
    for i in range(n):
        row = places + rows[min(i + AHEAD, n - 1)] * width
        prefetch(row)
        prefetch(row + width - 1)
        row, total = places + rows[i] * width, sums[rows[i]]
        for j in range(width):
            out[row[j]] += total
    for j in range(width):
        total, first, last = 0, drawn.starts[j], drawn.starts[j + 1]
        for i in range(first, last):
            total += out[i]
            out[i] = total


cdef void subtract(uint64_t* whole, const uint64_t* part, Size size) noexcept nogil:
    cdef Size i
    for i in range(size):
        whole[i] -= part[i]
