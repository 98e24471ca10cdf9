"""The leave-one-out likelihood of a smooth vote, and its gradient by each coordinate's weight."""

from libc.math cimport INFINITY, log, sqrtf
from libc.stdint cimport int32_t, uint8_t

from rarefit._kernels.isa cimport Size, active
from rarefit._kernels.points cimport STRIP, Points, aligned_zeros

import numpy as np


def likelihood(
    Points points not None, const float[:, ::1] queries not None, const int32_t[::1] units not None,
    const uint8_t[::1] labels not None, const double[::1] weights not None, double floor,
):
    """Σ weight·ln(floor + own class's share of the vote), after its gradient.

    A point votes with mass·exp(-distance). The gradient is by the log of each coordinate's scale.
    The points need a small positive bias, since a distance has no slope at zero.
    """
    cdef const int32_t* unit_of = points.check(queries, units)
    cdef Size n = points.n_places, d = points.n_dimensions, n_queries = queries.shape[0]
    if points.is_rounded or not labels.shape[0] == weights.shape[0] == n_queries:
        raise ValueError("The points are rounded, or the labels or weights do not match.")
    result = np.zeros(d + 1)
    cdef double[::1] out = result
    cdef float[::1] buffer = aligned_zeros(STRIP * n)
    cdef float[STRIP] least
    cdef Size q
    with nogil:
        for q in range(n_queries):
            if q % STRIP == 0:
                points.measure(
                    &queries[q, 0], NULL, unit_of + q, min(STRIP, n_queries - q), 0, n, &buffer[0],
                    least)
            add_query(
                points, &queries[q, 0], &buffer[q % STRIP * n], sqrtf(least[q % STRIP]), labels[q],
                weights[q], floor, &out[0])
    return result


cdef void add_query(
    Points points, const float* query, float* squares, float nearest, Size own, double weight,
    double floor, double* out,
) noexcept nogil:
    cdef Size label, j, first, n, d = points.n_dimensions
    cdef float factor
    cdef double vote, total = 0, share = 0
    if nearest == INFINITY:
        return
    for label in range(points.n_classes):
        first = points.class_starts[label]
        n = points.class_starts[label + 1] - first
        vote = active().neighbours.soft_slopes(squares + first, &points.masses[first], n, nearest)
        total += vote
        share += vote if label == own else 0
    if not total > 0:
        return
    share /= total
    for label in range(points.n_classes):
        factor = share - (label == own)
        for j in range(points.class_starts[label], points.class_starts[label + 1]):
            squares[j] *= factor
    out[d] += weight * log(floor + share)
    active().neighbours.spreads(
        query, &points.panels[0], squares, points.n_places, d, weight / ((floor + share) * total),
        out)
