"""What queries ask of their neighbourhoods: extremes, counts, the nearest few, and votes."""

from libc.math cimport INFINITY, M_LN2, exp2, log, sqrtf
from libc.stdint cimport int32_t

from rarefit._kernels.isa cimport RUNGS, Size, active
from rarefit._kernels.points cimport Points, Reducer, sweep

import numpy as np

N_RUNGS = RUNGS

cdef double NEGLIGIBLE = 60  # halvings of a vote's weight


cdef check_length(const double[::1] values, const float[:, ::1] queries):
    if values.shape[0] != queries.shape[0]:
        raise ValueError("Each query needs one radius or bandwidth.")


cdef class Extremes(Reducer):
    cdef float[:, ::1] out

    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        self.out[query, 0] = active().neighbours.least(squares, n, self.out[query, 0])
        self.out[query, 1] = active().neighbours.most(squares, n, self.out[query, 1])


def extremes(
    Points points not None, const float[:, ::1] queries not None, const int32_t[::1] units=None
):
    """Each query's least and greatest distance."""
    cdef Extremes reducer = Extremes()
    reducer.out = np.full((queries.shape[0], 2), (INFINITY, 0), np.float32)
    sweep(points, queries, units, reducer)
    return np.sqrt(reducer.out, dtype=np.float64)


cdef class Within(Reducer):
    cdef Points points
    cdef const double[::1] limits
    cdef double[:, ::1] out

    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        self.out[query, label] += active().neighbours.mass_within(
            squares, &self.points.masses[first], n, self.limits[query])


def within(
    Points points not None, const float[:, ::1] queries not None, const double[::1] limits not None
):
    """Each class's mass at a squared distance of at most the query's limit."""
    check_length(limits, queries)
    cdef Within reducer = Within()
    reducer.points, reducer.limits = points, limits
    reducer.out = np.zeros((queries.shape[0], points.n_classes))
    sweep(points, queries, None, reducer)
    return np.asarray(reducer.out)


cdef class Nearest(Reducer):
    """Keeps the points with the least keys.

    A key is the distance less bandwidth × ln(mass), which ranks points by their votes. Ties go
    to the earlier point. Places left over have the number -1 and an infinite key.
    """

    cdef Points points
    cdef const double[::1] bandwidths
    cdef Size[:, :, ::1] numbers
    cdef float[:, :, ::1] keys

    def __init__(self, Points points, const double[::1] bandwidths, Size count):
        if count < 1:
            raise ValueError("The count must be positive.")
        shape = bandwidths.shape[0], points.n_classes, count
        self.points, self.bandwidths = points, bandwidths
        self.numbers, self.keys = np.full(shape, -1, np.intp), np.full(shape, INFINITY, np.float32)

    cdef result(self):
        return np.asarray(self.numbers), np.asarray(self.keys)

    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        cdef float* keys = &self.keys[query, label, 0]
        cdef Size* numbers = &self.numbers[query, label, 0]
        cdef Size rank, j = 0, last = self.keys.shape[2] - 1
        cdef float key, reach, limit = INFINITY, bandwidth = self.bandwidths[query]
        if not last and not bandwidth:  # only the tile's nearest can matter
            limit = active().neighbours.least(squares, n, INFINITY)
            if not sqrtf(limit) < keys[0]:
                return
        while True:
            # No point beyond this can get in.
            reach = keys[last] + bandwidth * self.points.heaviest[label]
            limit = min(limit, reach * reach)
            j = active().neighbours.first_within(squares, j, n, limit)
            if j == n:
                return
            key = sqrtf(squares[j]) - bandwidth * self.points.log_masses[first + j]
            if key < keys[last]:
                rank = last
                while rank and key < keys[rank - 1]:
                    keys[rank], numbers[rank] = keys[rank - 1], numbers[rank - 1]
                    rank -= 1
                keys[rank], numbers[rank] = key, self.points.numbers[first + j]
            if not last and not bandwidth:
                return
            j += 1


def nearest(
    Points points not None, const float[:, ::1] queries not None, const int32_t[::1] units=None,
    Size count=1,
):
    """For each query and class, the `count` nearest points, and their distances."""
    cdef Nearest reducer = Nearest(points, np.zeros(queries.shape[0]), count)
    sweep(points, queries, units, reducer)
    return reducer.result()


cdef class Votes(Reducer):
    """Sums are kept relative to the nearest point so far, so none underflows."""

    cdef Points points
    cdef const double[::1] bandwidths
    cdef float[:, ::1] nearest
    cdef double[:, :, ::1] sums

    def __init__(self, Points points, const double[::1] bandwidths, Size n_rungs):
        self.points, self.bandwidths = points, bandwidths
        self.nearest = np.full((bandwidths.shape[0], points.n_classes), INFINITY, np.float32)
        self.sums = np.zeros((bandwidths.shape[0], points.n_classes, n_rungs))

    cdef result(self):
        cdef Size query, label, rung
        with nogil:
            for query in range(self.sums.shape[0]):
                for label in range(self.sums.shape[1]):
                    for rung in range(self.sums.shape[2]):
                        self.sums[query, label, rung] = (
                            log(self.sums[query, label, rung])
                            - self.nearest[query, label] / self.bandwidths[query] * (1 << rung))
        return np.asarray(self.sums)

    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        cdef double* sums = &self.sums[query, label, 0]
        cdef Size rung, n_rungs = self.sums.shape[2]
        cdef float rate = 1 / (M_LN2 * self.bandwidths[query]), old = self.nearest[query, label]
        cdef float new = sqrtf(active().neighbours.least(squares, n, INFINITY))
        cdef double decay
        if new < old:
            self.nearest[query, label], decay = new, exp2((new - old) * rate)
            for rung in range(n_rungs):
                sums[rung] *= decay
                decay *= decay
        elif not (new - old) * rate < NEGLIGIBLE:
            return
        active().neighbours.soft_sums(
            squares, &self.points.masses[first], n, min(new, old), rate, n_rungs > 1, sums)


def votes(
    Points points not None, const float[:, ::1] queries not None,
    const double[::1] bandwidths not None, bint all_rungs=False,
):
    """ln Σ mass·exp(-distance / bandwidth) over each class, as [query, class, rung].

    With `all_rungs`, each of N_RUNGS rungs has half the bandwidth of the one before.
    """
    check_length(bandwidths, queries)
    cdef Votes reducer = Votes(points, bandwidths, RUNGS if all_rungs else 1)
    sweep(points, queries, None, reducer)
    return reducer.result()


cdef class Both(Reducer):
    cdef Reducer one, other

    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n
    ) noexcept nogil:
        self.one.take(query, label, squares, first, n)
        self.other.take(query, label, squares, first, n)


def votes_and_voters(
    Points points not None, const float[:, ::1] queries not None,
    const double[::1] bandwidths not None, Size count,
):
    """From one sweep: `votes`, each class's `count` largest voters, and their `Nearest` keys."""
    check_length(bandwidths, queries)
    cdef Votes totals = Votes(points, bandwidths, 1)
    cdef Nearest largest = Nearest(points, bandwidths, count)
    cdef Both both = Both()
    both.one, both.other = totals, largest
    sweep(points, queries, None, both)
    return totals.result(), *largest.result()
