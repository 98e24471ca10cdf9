"""The smooth vote: each point votes for its class with mass × exp(-distance / bandwidth).

Among rounded points, the votes that are large enough for their error to show are computed again
exactly. The errors of the many small ones average out.
"""

from libc.math cimport INFINITY, M_LN2, exp2f, expm1f, log, sqrtf

from rarefit._kernels.isa cimport RUNGS, Decay, Size, active
from rarefit._kernels.neighbours cimport Nearest, Reducer, sweep
from rarefit._kernels.points cimport Points, Squares

import numpy as np

N_RUNGS = RUNGS

cdef float NEGLIGIBLE = 18  # halvings of a class's vote, which take it past the exponential's error
cdef float ROUNDING = 1e-5  # the usual error of a rounded distance, relative to the points' norms
cdef float TOLERANCE = 5e-5  # of one vote's error, relative to its class's total
cdef float NEAR = 1.0 / 64  # of the query's norm; nearer than this, the product loses digits


cdef inline float usual_error(const Squares* squares) noexcept nogil:
    """Of a rounded distance to a point near the nearest."""
    return ROUNDING * (squares.norm + sqrtf(squares.least))


cdef class Votes(Reducer):
    """Sums are kept relative to the nearest point so far, so none underflows."""

    cdef const double[::1] bandwidths
    cdef float[:, ::1] nearest
    cdef double[:, :, ::1] sums

    def __init__(self, Points points, const double[::1] bandwidths, Size n_queries, Size n_rungs):
        if bandwidths.shape[0] != n_queries:
            raise ValueError("Each query needs one bandwidth.")
        self.points, self.bandwidths = points, bandwidths
        self.nearest = np.empty((n_queries, points.n_classes), np.float32)
        self.nearest[...] = INFINITY
        self.sums = np.zeros((n_queries, points.n_classes, n_rungs))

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

    cdef void take(self, Squares* squares) noexcept nogil:
        cdef double* sums = &self.sums[squares.query, squares.label, 0]
        cdef float* nearest = &self.nearest[squares.query, squares.label]
        cdef Size rung, n_rungs = self.sums.shape[2]
        cdef float bandwidth = self.bandwidths[squares.query], rate = 1 / (M_LN2 * bandwidth)
        if self.points.is_rounded:
            self.refine_nearest(squares, bandwidth / (1 << (n_rungs - 1)))
        cdef float new = sqrtf(squares.least)
        cdef double factor
        if new < nearest[0]:
            factor, nearest[0] = exp2f((new - nearest[0]) * rate), new
            for rung in range(n_rungs):
                sums[rung] *= factor
                factor *= factor
        # All of the mass at this distance would be negligible beside the nearest point alone.
        cdef float reach = nearest[0] + (self.points.mass_range + NEGLIGIBLE) / rate
        if new > reach:
            return
        # Testing for reach pays only if it is under half of the usual distance.
        reach *= reach
        if 4 * reach > squares.norm ** 2 + self.points.radius ** 2:
            reach = INFINITY
        cdef float* votes = squares.spare if self.points.is_rounded and n_rungs == 1 else NULL
        cdef float largest = active().neighbours.soft_sums(
            squares.values, &self.points.masses[squares.first], squares.n,
            Decay(nearest[0], rate, reach), n_rungs > 1, votes, squares.found, sums)
        cdef float large = sums[0] * TOLERANCE * bandwidth / usual_error(squares)
        if votes and largest > large:
            sums[0] += self.correction(squares, bandwidth, large)

    cdef void refine_nearest(self, Squares* squares, float bandwidth) noexcept nogil:
        """Make the near pairs exact, and the nearest too if its error could near the bandwidth."""
        cdef float near = (NEAR * squares.norm) ** 2, least = squares.least
        cdef float margin = self.points.margin(squares, least)
        if least < near + margin or margin * margin > bandwidth * bandwidth * least:
            self.points.refine(squares, -INFINITY, max(near, least + margin))
            squares.least = active().neighbours.least(squares.values, squares.n)

    cdef double correction(self, Squares* squares, float bandwidth, float large) noexcept nogil:
        """What the votes in `spare` of at least `large` gain by exact distances."""
        cdef Size i, j, count = active().neighbours.find(
            squares.spare, squares.n, large, INFINITY, squares.found)
        cdef float excess
        cdef double gain = 0
        for i in range(count):
            j = squares.found[i]
            excess = sqrtf(squares.values[j]) - sqrtf(self.points.exact(squares, j))
            gain += squares.spare[j] * expm1f(excess / bandwidth)
        return gain


def votes(
    Points points not None, const float[:, ::1] queries not None,
    const double[::1] bandwidths not None, bint all_rungs=False,
):
    """The log of each class's vote, as [query, class, rung].

    With `all_rungs`, each of N_RUNGS rungs has half the bandwidth of the one before. Those only
    serve to choose one, so their rounding is not corrected.
    """
    cdef Votes reducer = Votes(points, bandwidths, queries.shape[0], RUNGS if all_rungs else 1)
    sweep(queries, None, reducer)
    return reducer.result()


cdef class Voters(Nearest):
    """Also counts the votes. A key is the distance less bandwidth × ln(mass)."""

    cdef Votes totals

    cdef void take(self, Squares* squares) noexcept nogil:
        self.totals.take(squares)
        cdef const float* log_masses = &self.points.log_masses[squares.first]
        cdef float bandwidth = self.totals.bandwidths[squares.query]
        cdef Size i, j, count = self.keys.shape[2]
        cdef float limit = self.keys[squares.query, squares.label, count - 1]
        active().neighbours.vote_keys(
            squares.values, log_masses, squares.n, bandwidth, squares.spare)
        if limit == INFINITY:
            limit = active().neighbours.kth_bound(squares.spare, squares.n, count)
        limit += 8 * usual_error(squares)  # so that the exact keys decide
        count = active().neighbours.find(squares.spare, squares.n, -INFINITY, limit, squares.found)
        for i in range(count):
            j = squares.found[i]
            self.offer(squares, j, sqrtf(self.points.exact(squares, j)) - bandwidth * log_masses[j])


def votes_and_voters(
    Points points not None, const float[:, ::1] queries not None,
    const double[::1] bandwidths not None, Size count,
):
    """From one sweep: `votes`, each class's `count` largest voters, and their keys."""
    cdef Voters reducer = Voters(points, queries.shape[0], count)
    reducer.totals = Votes(points, bandwidths, queries.shape[0], 1)
    sweep(queries, None, reducer)
    return reducer.totals.result(), *reducer.result()
