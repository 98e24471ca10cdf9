"""Brute-force neighbourhood search that keeps no distance matrix.

A block of queries visits the points a tile at a time, so the tile stays in cache. Squared
distances go to a small buffer, and a `Reducer` folds them into a few numbers for each query at
once. Points lie sorted by class, so a tile is of one class. NaN marks a pair that does not count.
"""

from libc.math cimport NAN, logf

from rarefit._kernels.isa cimport PANEL, active

import numpy as np

cdef enum:
    QUERY_BLOCK = 128
    LONGEST_TILE = 2048
    TILE_BYTES = 384 * 1024  # its coordinates stay in L2


cdef float[::1] aligned_zeros(Size count):
    cdef float[::1] memory = np.zeros(count + 17, np.float32)
    return memory[(64 - <size_t>&memory[0] % 64) % 64 // 4:]


cdef class Points:
    """Labelled points, laid out for the vector primitives.

    Each has a mass (1 by default). A point is hidden from queries of its own unit. Its bias is
    added to its squared distances.
    """

    def __init__(
        self, const float[:, ::1] coordinates not None, labels, Size n_classes,
        const double[::1] masses=None, const int32_t[::1] units=None, const double[::1] bias=None,
    ):
        cdef Size i, k, place, n = coordinates.shape[0], d = coordinates.shape[1]
        cdef const Size[::1] label_of = np.ascontiguousarray(labels, np.intp)
        counts = np.bincount(label_of, minlength=n_classes)
        if (
            not d or len(counts) != n_classes or label_of.shape[0] != n
            or (masses is not None and masses.shape[0] != n)
            or (units is not None and units.shape[0] != n)
            or (bias is not None and bias.shape[0] != n)
        ):
            raise ValueError("The labels, masses, units or biases do not match the points.")
        self.n_points, self.n_dimensions, self.n_classes = n, d, n_classes
        self.class_starts = np.zeros(n_classes + 1, np.intp)
        for k in range(n_classes):
            i = counts[k]
            self.class_starts[k + 1] = self.class_starts[k] + (i + PANEL - 1) // PANEL * PANEL
        self.n_places = self.class_starts[n_classes]
        self.numbers = np.zeros(self.n_places, np.intp)
        self.units = np.full(self.n_places, -1, np.int32)
        self.panels = aligned_zeros(self.n_places * d)
        self.masses, self.bias = aligned_zeros(self.n_places), aligned_zeros(self.n_places)
        self.bias[:] = NAN
        self.log_masses = np.zeros(self.n_places, np.float32)
        self.heaviest = np.full(n_classes, -100, np.float32)
        cdef Size[::1] next_place = self.class_starts.copy()
        for i in range(n):
            place = next_place[label_of[i]]
            next_place[label_of[i]] += 1
            self.numbers[place] = i
            self.masses[place] = 1 if masses is None else masses[i]
            self.log_masses[place] = logf(max(self.masses[place], 1e-30))
            self.heaviest[label_of[i]] = max(self.heaviest[label_of[i]], self.log_masses[place])
            self.bias[place] = 0 if bias is None else bias[i]
            self.units[place] = -1 if units is None else units[i]
            for k in range(d):
                self.panels[(place // PANEL * d + k) * PANEL + place % PANEL] = coordinates[i, k]

    cdef const int32_t* check(
        self, const float[:, ::1] queries, const int32_t[::1] units
    ) except? NULL:
        """The queries' units, or NULL if they have none."""
        if self.n_dimensions != queries.shape[1] or not self.n_classes or (
            units is not None and units.shape[0] != queries.shape[0]
        ):
            raise ValueError("The queries or their units do not match the points.")
        if units is None:
            return NULL
        return &units[0]

    cdef void measure(
        self, const float* queries, const int32_t* units, Size m, Size first, Size n, float* out,
    ) noexcept nogil:
        """out[q, j] = the squared distance from query q to place `first` + j, for j below n."""
        cdef Size q
        active().neighbours.distances(
            queries, m, &self.panels[first * self.n_dimensions], &self.bias[first], n,
            self.n_dimensions, out, n)
        for q in range(m if units else 0):
            active().neighbours.hide(out + q * n, &self.units[first], n, units[q])


cdef class Reducer:
    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        """Take in a query's squared distances to `n` places of one class, from `first` on."""


cdef sweep(Points points, const float[:, ::1] queries, const int32_t[::1] units, Reducer reducer):
    cdef const int32_t* unit_of = points.check(queries, units)
    cdef Size tile = TILE_BYTES // (4 * points.n_dimensions) // PANEL * PANEL
    tile = min(max(tile, PANEL), LONGEST_TILE)
    cdef float[::1] buffer = aligned_zeros(STRIP * tile)
    cdef Size start = 0, stop, label, first, n
    with nogil:
        while start < queries.shape[0]:
            stop = min(start + QUERY_BLOCK, queries.shape[0])
            for label in range(points.n_classes):
                first = points.class_starts[label]
                while first < points.class_starts[label + 1]:
                    n = min(tile, points.class_starts[label + 1] - first)
                    visit(points, &queries[0, 0], unit_of, start, stop, label, first, n,
                          &buffer[0], reducer)
                    first += n
            start = stop


cdef inline void visit(
    Points points, const float* queries, const int32_t* units, Size start, Size stop, Size label,
    Size first, Size n, float* buffer, Reducer reducer,
) noexcept nogil:
    """Queries `start` to `stop` visit one tile."""
    cdef Size q, m
    while start < stop:
        m = min(STRIP, stop - start)
        points.measure(
            queries + start * points.n_dimensions, units + start if units else NULL, m, first, n,
            buffer)
        for q in range(m):
            reducer.take(start + q, label, buffer + q * n, first, n)
        start += m
