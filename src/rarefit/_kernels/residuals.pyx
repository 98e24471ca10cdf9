"""The rows that one tree learns from, with their residuals and Hessians of the log-likelihood.

Rows are drawn by the size of their residuals and weighted by the inverse of their chances, as in
minimal variance sampling. With a rare class most rows are surely negative, so few are drawn.
"""

cimport cython
from libc.string cimport memcpy

from rarefit._kernels.bins cimport CACHE_LINE, N_BINS
from rarefit._kernels.builtins cimport prefetch, trailing_zeros
from rarefit._kernels.forest cimport VOTES_PER_UNIT
from rarefit._kernels.isa cimport BIN_PANEL, active

import numpy as np


cdef enum:
    WORDS = 4  # of 64 bits, with a bit for each row of a panel
    AT_ONCE = 4  # features, whose places fill a word

# Of the Hessian's root: the least part in a row's chance, which bounds the weights of easy rows.
cdef float HESSIAN_SHARE = 0.1
cdef double WIDEST_DISPERSION = 1e4  # a factor, so that no leaf divides by 0 or overflows
cdef double LARGEST_SUM = 2.0 ** 30  # leaves room for rounding


@cython.final
cdef class Drawn:
    @staticmethod
    def of(
        const uint8_t[:, :, ::1] bins not None, const int32_t[::1] scores not None,
        const float[::1] weights not None, float rate, uint32_t key,
    ):
        """A draw with every feature and bin. The weights of class 0 are negative."""
        cdef Drawn drawn = Drawn()
        cdef Size i, first
        if bins.shape[1] > MOST_FEATURES or bins.shape[2] != BIN_PANEL or not (
            scores.shape[0] == weights.shape[0] == bins.shape[0] * BIN_PANEL
        ):
            raise ValueError("The scores and weights do not match the bins.")
        drawn.clear()
        for i in range(bins.shape[1]):
            drawn.add_feature(i, N_BINS)
        for i in range(bins.shape[0]):
            first = i * BIN_PANEL
            drawn.draw(&bins[i, 0, 0], &scores[first], &weights[first], rate, key + first, 0)
        drawn.quantise()
        return drawn

    def arrays(self):
        """The rows' bins, as [row, feature], and their sums."""
        places = np.array(self.places, np.uint16).reshape(self.n_rows, self.features.size())
        return places % N_BINS, np.array(self.sums, np.uint64)

    cdef int reserve(self, Size n_rows, Size n_features) except -1:
        """So that no buffer is copied as it grows, which would hold twice the memory."""
        self.places.reserve(n_rows * min(n_features, <Size>MOST_FEATURES))
        self.sums.reserve(n_rows)
        self.residuals.reserve(n_rows + PADDING)
        self.hessians.reserve(n_rows + PADDING)
        return 0

    cdef void clear(self) noexcept nogil:
        self.n_rows = 0
        self.features.clear()
        self.starts.assign(1, 0)

    cdef void add_feature(self, Size feature, Size n_bins) noexcept nogil:
        self.features.push_back(feature)
        self.starts.push_back(self.starts.back() + n_bins)

    cdef void draw(
        self, const uint8_t* panel, const int32_t* scores, const float* weights, float rate,
        uint32_t key, Size ahead,
    ) noexcept nogil:
        """Add the rows that one panel gives. The next lies `ahead` bytes further on."""
        cdef float chances[BIN_PANEL]
        cdef uint64_t words[WORDS]
        cdef uint8_t rows[BIN_PANEL]
        cdef Size i, j, n = 0, first = self.n_rows, width = self.features.size()
        active().trees.draw(
            scores, 1.0 / VOTES_PER_UNIT, weights, rate, HESSIAN_SHARE, key, chances, words)
        for i in range(WORDS):
            while words[i]:
                rows[n] = 64 * i + trailing_zeros(words[i])
                words[i] &= words[i] - 1
                n += 1
        self.n_rows += n
        if <Size>self.sums.size() < self.n_rows:
            self.sums.resize(self.n_rows)
            self.residuals.resize(self.n_rows + PADDING)
            self.hessians.resize(self.n_rows + PADDING)
        if <Size>self.places.size() < self.n_rows * width:
            self.places.resize(self.n_rows * width)
        for i in range(n):  # what `quantise` derives them from
            self.residuals[first + i] = weights[rows[i]] / min(chances[rows[i]], <float>1)
            self.hessians[first + i] = scores[rows[i]] * <float>(1.0 / VOTES_PER_UNIT)
        cdef uint16_t* places = self.places.data() + first * width
        for j in range(width):
            for i in range(BIN_PANEL // CACHE_LINE):
                prefetch(panel + ahead + self.features[j] * BIN_PANEL + i * CACHE_LINE)
        for j in range(width // AT_ONCE):
            self.gather(panel, rows, n, j * AT_ONCE, AT_ONCE, places)
        for j in range(width - width % AT_ONCE, width):
            self.gather(panel, rows, n, j, 1, places)

    cdef inline void gather(
        self, const uint8_t* panel, const uint8_t* rows, Size n, Size first, Size count,
        uint16_t* places,
    ) noexcept nogil:
        """Write some rows' places for `count` features, from the `first`."""
        cdef const uint8_t* bins[AT_ONCE]
        cdef uint64_t packed, starts = 0
        cdef Size i, j, width = self.features.size()
        for j in range(count):
            bins[j] = panel + self.features[first + j] * BIN_PANEL
            starts |= <uint64_t>self.starts[first + j] << 16 * j
        for i in range(n):
            packed = starts
            for j in range(count):
                packed += <uint64_t>bins[j][rows[i]] << 16 * j
            memcpy(places + i * width + first, &packed, count * sizeof(uint16_t))

    cdef void quantise(self) noexcept nogil:
        """Pack each row's residual and Hessian into one integer, whose sums are exact."""
        cdef double sums[3]
        cdef Size i
        active().trees.derivatives(self.hessians.data(), self.residuals.data(), self.n_rows, sums)
        cdef double sizes = sums[0] + 1e-20, hessians = sums[1] + 1e-20, squares = sums[2]
        self.residual_unit, self.hessian_unit = sizes / LARGEST_SUM, hessians / LARGEST_SUM
        self.dispersion = min(max(squares / hessians, 1 / WIDEST_DISPERSION), WIDEST_DISPERSION)
        cdef float per_residual = 1 / self.residual_unit, per_hessian = 1 / self.hessian_unit
        for i in range(self.n_rows):  # no Hessian is 0, so a sum is 0 only if it has no rows
            self.sums[i] = (
                <uint64_t><int32_t>(self.residuals[i] * per_residual) << 32
                | <uint64_t>(<int32_t>(self.hessians[i] * per_hessian) + 1))
