"""Points laid out for a brute-force search, and their squared distances from queries.

In few dimensions, differences are squared in floats. In more, the points are rounded to 16 bits,
and distances come from |a|² + |b|² - 2ab in integers, at half the cost. A rounded distance is good
to about five digits. `margin` bounds its error, so a search can find the few pairs that decide its
result, and take their `exact` distances. NaN marks a pair that does not count.
"""

from libc.math cimport INFINITY, NAN, log2f, logf, sqrtf

from rarefit._kernels.isa cimport PANEL, STEPS, active

import numpy as np

cdef enum:
    FEWEST_TO_ROUND = 12  # dimensions; with fewer, the exact pairs cost what the rounding saves
    POINTS_TO_LOCATE = 64

cdef float FLOAT_ERROR = 1e-6  # of a sum of a few floats, relative to the largest


cdef float[::1] aligned_zeros(Size count):
    cdef float[::1] memory = np.zeros(count + 17, np.float32)
    return memory[(64 - <size_t>&memory[0] % 64) % 64 // 4:]


cdef class Points:
    """Labelled points, sorted by class, in panels for the vector primitives.

    Each has a mass (1 by default). A point is hidden from queries of its own unit, unless that is
    negative. Its bias is added to its squared distances.
    """

    def __init__(
        self, const float[:, ::1] coordinates not None, labels, Size n_classes,
        const double[::1] masses=None, const int32_t[::1] units=None, const double[::1] bias=None,
        *, bint may_round=True,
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
        self.masses, self.bias = aligned_zeros(self.n_places), aligned_zeros(self.n_places)
        self.bias[:] = NAN
        self.log_masses = np.zeros(self.n_places, np.float32)
        cdef Size[::1] places = np.empty(n, np.intp), next_place = self.class_starts.copy()
        cdef float mass, lightest = INFINITY, total = 0
        for i in range(n):
            place = places[i] = next_place[label_of[i]]
            next_place[label_of[i]] += 1
            self.numbers[place] = i
            mass = self.masses[place] = 1 if masses is None else masses[i]
            self.log_masses[place] = 0 if masses is None else logf(max(mass, 1e-30))
            lightest, total = min(lightest, mass), total + mass
            self.bias[place] = 0 if bias is None else bias[i]
            self.least_bias = min(self.least_bias, self.bias[place])
            self.units[place] = -1 if units is None else units[i]
        self.mass_range = log2f(total / lightest)
        self.locate(coordinates)
        self.is_rounded = may_round and n and d >= FEWEST_TO_ROUND
        self.width = (d + 1) // 2 if self.is_rounded else d
        if self.is_rounded:
            self.coordinates = np.array(coordinates)
            self.round(places)
        else:
            self.lay_out(np.asarray(coordinates).view(np.int32), places)

    cdef locate(self, const float[:, ::1] coordinates):
        """The centre and the radius, from some of the points: neither needs to be exact."""
        cdef Size i, k, count = min(self.n_points, POINTS_TO_LOCATE)
        cdef float variance = 0
        self.centre = np.zeros(self.n_dimensions, np.float32)
        for i in range(count):
            for k in range(self.n_dimensions):
                self.centre[k] += coordinates[i * self.n_points // count, k] / count
        for i in range(count):
            variance += active().distances.square(
                &coordinates[i * self.n_points // count, 0], &self.centre[0], self.n_dimensions)
        self.radius = sqrtf(variance / count)

    cdef lay_out(self, const int32_t[:, ::1] cells, const Size[::1] places):
        """Copy the points' cells, which are floats or pairs of steps, to the panels."""
        cdef Size i, k, width = self.width
        self.panels = aligned_zeros(self.n_places * width)
        cdef int32_t* to
        with nogil:
            for i in range(cells.shape[0]):
                to = <int32_t*>&self.panels[places[i] // PANEL * PANEL * width + places[i] % PANEL]
                for k in range(width):
                    to[k * PANEL] = cells[i, k]

    cdef round(self, const Size[::1] places):
        cdef Size i, n = self.n_points
        cdef int32_t[:, ::1] pairs = np.empty((n + PANEL, self.width), np.int32)
        cdef float[::1] steps = np.empty(n, np.float32), norms = np.empty(n, np.float32)
        active().distances.round_points(
            &self.coordinates[0, 0], n, self.n_dimensions, &self.centre[0],
            RoundedPoints(&pairs[0, 0], &steps[0], &norms[0]))
        self.lay_out(pairs[:n], places)
        self.steps, self.norms = aligned_zeros(self.n_places), aligned_zeros(self.n_places)
        self.norms[:self.n_places] = self.bias[:self.n_places]
        for i in range(n):
            self.steps[places[i]] = steps[i]
            self.norms[places[i]] += norms[i]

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
        self, const float* queries, const RoundedPoints* rounded, const int32_t* units, Size m,
        Size first, Size n, float* out, float* least,
    ) noexcept nogil:
        """out[q, j] = the squared distance from query q to place `first` + j, for j below n.

        Rounded points need the queries `rounded` too. least[q] is the least of out[q].
        """
        cdef float* panels = &self.panels[first * self.width]
        cdef RoundedPoints tile
        cdef Size q
        if self.is_rounded:
            tile = RoundedPoints(<int32_t*>panels, &self.steps[first], &self.norms[first])
            active().distances.rounded_squares(rounded[0], m, tile, n, self.width, out, least)
        else:
            active().distances.squares(
                queries, m, panels, &self.bias[first], n, self.width, out, least)
        for q in range(m if units else 0):
            if units[q] >= 0:
                active().neighbours.hide(out + q * n, &self.units[first], n, units[q])
                least[q] = active().neighbours.least(out + q * n, n)

    cdef float margin(self, const Squares* squares, float square) noexcept nogil:
        """The most that rounding changes a squared distance of up to `square`."""
        if not self.is_rounded:
            return 0
        cdef float distance = sqrtf(max(square - self.least_bias, 0))
        cdef float norms = 2 * squares.norm + distance  # at least the query's plus the point's
        # Each coordinate moves by half a step at most, and a step is at most norm / STEPS.
        cdef float shift = norms * sqrtf(self.n_dimensions) / (2 * STEPS)
        return shift * (2 * distance + 3 * shift) + FLOAT_ERROR * norms * norms

    cdef float exact(self, const Squares* squares, Size j) noexcept nogil:
        """squares.values[j], as it is without rounding."""
        if not self.is_rounded:
            return squares.values[j]
        cdef const float* point = &self.coordinates[self.numbers[squares.first + j], 0]
        return self.bias[squares.first + j] + active().distances.square(
            squares.coordinates, point, self.n_dimensions)

    cdef void refine(self, Squares* squares, float low, float high) noexcept nogil:
        """Make exact each value whose exact one may be from `low` to `high`."""
        if not self.is_rounded:
            return
        if low > -INFINITY:
            low -= self.margin(squares, low)
        high += self.margin(squares, high)
        cdef Size i, count = active().neighbours.find(
            squares.values, squares.n, low, high, squares.found)
        for i in range(count):
            squares.values[squares.found[i]] = self.exact(squares, squares.found[i])
