"""Brute-force neighbourhood search that keeps no distance matrix: extremes, counts, the nearest.

A block of queries visits the points a tile at a time, so the tile stays in cache. Squared
distances go to a small buffer, and a `Reducer` folds them into a few numbers for each query at
once. A tile is of one class. No result here depends on whether the points are rounded.
"""

from libc.math cimport INFINITY, sqrtf

from rarefit._kernels.isa cimport PANEL, RoundedPoints, active
from rarefit._kernels.points cimport STRIP, aligned_zeros

import numpy as np

cdef enum:
    QUERY_BLOCK = 11 * STRIP
    LONGEST_TILE = 4096
    TILE_BYTES = 384 * 1024  # its coordinates stay in L2


cdef class Reducer:
    cdef void take(self, Squares* squares) noexcept nogil:
        """Take in a query's squared distances to one tile."""


cdef sweep(const float[:, ::1] queries, const int32_t[::1] units, Reducer reducer):
    cdef Points points = reducer.points
    cdef const int32_t* unit_of = points.check(queries, units)
    cdef Size d = points.n_dimensions, tile = TILE_BYTES // (4 * points.width) // PANEL * PANEL
    tile = min(max(tile, PANEL), LONGEST_TILE, points.n_places)
    cdef Size block = min(QUERY_BLOCK, queries.shape[0])
    cdef float[::1] buffer = aligned_zeros((STRIP + 2) * tile + block * points.width + PANEL)
    cdef float[QUERY_BLOCK] steps, norms
    cdef RoundedPoints rounded = RoundedPoints(
        <int32_t*>&buffer[(STRIP + 2) * tile], &steps[0], &norms[0])
    cdef Squares squares
    squares.found, squares.spare = <int32_t*>&buffer[STRIP * tile], &buffer[(STRIP + 1) * tile]
    cdef Size start = 0, stop, end, q
    with nogil:
        while start < queries.shape[0]:
            stop = min(start + block, queries.shape[0])
            if points.is_rounded:
                active().distances.round_points(
                    &queries[start, 0], stop - start, d, &points.centre[0], rounded)
            else:
                for q in range(start, stop):
                    norms[q - start] = active().distances.square(
                        &queries[q, 0], &points.centre[0], d)
            squares.label = squares.first = 0
            while squares.first < points.n_places:
                while (end := points.class_starts[squares.label + 1]) == squares.first:
                    squares.label += 1
                squares.n = min(tile, end - squares.first)
                visit(reducer, &queries[0, 0], rounded, unit_of, start, stop, &buffer[0], &squares)
                squares.first += squares.n
            start = stop


cdef inline void visit(
    Reducer reducer, const float* queries, RoundedPoints rounded, const int32_t* units,
    Size start, Size stop, float* buffer, Squares* squares,
) noexcept nogil:
    """Queries `start` to `stop` visit the tile that `squares` names."""
    cdef Size q, m, d = reducer.points.n_dimensions
    cdef float[STRIP] least
    while start < stop:
        m = min(STRIP, stop - start)
        reducer.points.measure(
            queries + start * d, &rounded, units + start if units else NULL, m, squares.first,
            squares.n, buffer, least)
        for q in range(m):
            squares.query, squares.coordinates = start + q, queries + (start + q) * d
            squares.values, squares.least = buffer + q * squares.n, least[q]
            squares.norm = sqrtf(rounded.norms[q])
            if squares.least < INFINITY:
                reducer.take(squares)
        rounded = RoundedPoints(
            rounded.pairs + m * reducer.points.width, rounded.steps + m, rounded.norms + m)
        start += m


cdef class Extremes(Reducer):
    cdef float[:, ::1] out

    cdef void take(self, Squares* squares) noexcept nogil:
        cdef float* out = &self.out[squares.query, 0]
        cdef float least = squares.least, most = active().neighbours.most(squares.values, squares.n)
        cdef float margin = self.points.margin(squares, most)
        if least - margin < out[0]:
            self.points.refine(squares, -INFINITY, least + self.points.margin(squares, least))
            out[0] = min(out[0], active().neighbours.least(squares.values, squares.n))
        if most + margin > out[1]:
            self.points.refine(squares, most - margin, most + margin)
            out[1] = max(out[1], active().neighbours.most(squares.values, squares.n))


def extremes(
    Points points not None, const float[:, ::1] queries not None, const int32_t[::1] units=None
):
    """Each query's least and greatest distance."""
    cdef Extremes reducer = Extremes()
    reducer.points = points
    reducer.out = np.full((queries.shape[0], 2), (INFINITY, 0), np.float32)
    sweep(queries, units, reducer)
    return np.sqrt(reducer.out, dtype=np.float64)


cdef class Within(Reducer):
    cdef const double[::1] limits
    cdef double[:, ::1] out

    cdef void take(self, Squares* squares) noexcept nogil:
        cdef float limit = self.limits[squares.query]
        if squares.least <= limit + self.points.margin(squares, limit):
            self.points.refine(squares, limit, limit)
            self.out[squares.query, squares.label] += active().neighbours.mass_within(
                squares.values, &self.points.masses[squares.first], squares.n, limit)


def within(
    Points points not None, const float[:, ::1] queries not None, const double[::1] limits not None
):
    """Each class's mass at a squared distance of at most the query's limit."""
    if limits.shape[0] != queries.shape[0]:
        raise ValueError("Each query needs one radius.")
    cdef Within reducer = Within()
    reducer.points, reducer.limits = points, limits
    reducer.out = np.zeros((queries.shape[0], points.n_classes))
    sweep(queries, None, reducer)
    return np.asarray(reducer.out)


cdef class Nearest(Reducer):
    """Keeps the points with the least keys, which here are their squared distances.

    Ties go to the earlier point. Places left over have the number -1 and an infinite key.
    """

    def __init__(self, Points points, Size n_queries, Size count):
        if count < 1:
            raise ValueError("The count must be positive.")
        shape = n_queries, points.n_classes, count
        self.points = points
        self.numbers, self.keys = np.empty(shape, np.intp), np.empty(shape, np.float32)
        self.numbers[...], self.keys[...] = -1, INFINITY  # np.full would hand over the GIL

    cdef result(self):
        return np.asarray(self.numbers), np.asarray(self.keys)

    cdef void take(self, Squares* squares) noexcept nogil:
        cdef Size i, count = self.keys.shape[2]
        cdef float bound, limit = self.keys[squares.query, squares.label, count - 1]
        if count == 1 or limit == INFINITY:
            bound = squares.least if count == 1 else active().neighbours.kth_bound(
                squares.values, squares.n, count)
            limit = min(limit, bound + self.points.margin(squares, bound))
        limit += self.points.margin(squares, limit)
        if squares.least > limit:
            return
        count = active().neighbours.find(squares.values, squares.n, -INFINITY, limit, squares.found)
        for i in range(count):
            self.offer(squares, squares.found[i], self.points.exact(squares, squares.found[i]))

    cdef void offer(self, const Squares* squares, Size j, float key) noexcept nogil:
        cdef float* keys = &self.keys[squares.query, squares.label, 0]
        cdef Size* numbers = &self.numbers[squares.query, squares.label, 0]
        cdef Size rank = self.keys.shape[2] - 1
        if key < keys[rank]:
            while rank and key < keys[rank - 1]:
                keys[rank], numbers[rank] = keys[rank - 1], numbers[rank - 1]
                rank -= 1
            keys[rank], numbers[rank] = key, self.points.numbers[squares.first + j]


def nearest(
    Points points not None, const float[:, ::1] queries not None, const int32_t[::1] units=None,
    Size count=1,
):
    """For each query and class, the `count` nearest points, and their distances."""
    cdef Nearest reducer = Nearest(points, queries.shape[0], count)
    sweep(queries, units, reducer)
    numbers, squares = reducer.result()
    return numbers, np.sqrt(squares, out=squares)
