"""Rounds of gradient boosting: draw rows, grow a tree from them, and add its votes to all rows."""

from libc.math cimport ceil
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from rarefit._kernels.bins cimport N_BINS
from rarefit._kernels.forest cimport BANKS, MOST_LEAVES, Forest, tally_panel
from rarefit._kernels.grower cimport Grower
from rarefit._kernels.hashing cimport next_random, next_uniform
from rarefit._kernels.isa cimport BIN_PANEL, Size
from rarefit._kernels.residuals cimport MOST_FEATURES, Drawn

import numpy as np

cdef double HIGHEST_RATE = 1e6  # at which any row that matters is drawn


cdef class Booster:
    """Grows a `forest` on rows with these `weights`, which are negative in class 0.

    `scores` are the rows' log-odds in votes, and are kept up to date. `totals` count the rows by
    `all_weights`. A feature's bins are all below its `n_bins`, or it is not used if that is 0.
    """

    cdef readonly Forest forest
    cdef const uint8_t[:, :, ::1] bins
    cdef const float[::1] weights, all_weights
    cdef const int32_t[::1] n_bins
    cdef int32_t[::1] scores
    cdef vector[Size] candidates  # the features that can split
    cdef vector[double] leaf_totals
    cdef Grower grower
    cdef Drawn drawn
    cdef double rate, usual_rate, fewest_rows, most_rows, least_share
    cdef uint64_t state

    def __init__(
        self, Grower grower not None, bins, n_bins, weights, all_weights, scores, recipe,
        uint64_t seed,
    ):
        self.forest = Forest.empty(len(n_bins))
        self.forest.check(bins)
        if not (
            len(weights) == len(all_weights) == len(scores) == len(bins) * BIN_PANEL
            and len(n_bins) == grower.columns.shape[0] and (n_bins <= N_BINS).all()
        ):
            raise ValueError("The weights, scores or features do not match the bins.")
        self.grower, self.drawn, self.state = grower, Drawn(), seed
        grower.drawn = self.drawn
        self.bins, self.n_bins, self.scores = bins, n_bins, scores
        self.weights, self.all_weights = weights, all_weights
        self.candidates = np.flatnonzero(n_bins > 1)
        self.usual_rate = recipe.draw_rate
        self.fewest_rows, self.most_rows = recipe.fewest_drawn, recipe.most_drawn
        self.least_share = recipe.least_feature_share
        # At first, each class's chances add up to about the rate times the rarer one's weight.
        rare = min(weights.clip(0).sum(), -weights.clip(max=0).sum())
        self.rate = min(self.usual_rate, self.most_rows / (2 * rare + 1))
        self.drawn.reserve(min(<Size>(2 * self.most_rows), len(weights)), self.candidates.size())

    def boost(self, Size n_rounds, float step):
        cdef Size turn
        if self.candidates.empty():
            return
        with nogil:
            for turn in range(n_rounds):
                self.choose_features()
                self.sweep(turn > 0, True)
                self.drawn.quantise()
                self.grower.grow(self.drawn, self.forest, step)
                self.adapt_rate()
            self.sweep(n_rounds > 0, False)

    def totals(self):
        """[leaf, class]: the weight of the rows in each leaf."""
        cdef double[::1] out = np.empty(self.leaf_totals.size())
        cdef Size i
        for i in range(out.shape[0]):
            out[i] = self.leaf_totals[i]
        return np.asarray(out).reshape(-1, 2)

    cdef void sweep(self, bint adds, bint draws) noexcept nogil:
        """Add the last tree's votes and draw for the next, while each panel is in cache."""
        cdef uint32_t key = next_random(&self.state) if draws else 0
        cdef Size i, panel, first, ahead, tree = self.forest.n_trees - 1
        cdef uint8_t leaves[BIN_PANEL]
        cdef vector[double] sums = vector[double](2 * MOST_LEAVES * BANKS)
        cdef const uint8_t* bins
        for panel in range(self.bins.shape[0]):
            bins, first = &self.bins[panel, 0, 0], panel * BIN_PANEL
            if adds:
                self.forest.add_votes(tree, bins, BIN_PANEL, leaves, &self.scores[first])
                tally_panel(leaves, &self.all_weights[first], sums.data())
            if draws:
                ahead = self.bins.strides[0] if panel + 1 < self.bins.shape[0] else 0
                self.drawn.draw(
                    bins, &self.scores[first], &self.weights[first], self.rate, key + first, ahead)
        first = self.leaf_totals.size()
        self.leaf_totals.resize(2 * self.forest.votes.size())
        for i in range((<Size>self.leaf_totals.size() - first) * BANKS):
            self.leaf_totals[first + i // BANKS] += sums[i]

    cdef void choose_features(self) noexcept nogil:
        cdef Size i, j, n = self.candidates.size()
        cdef double share = self.least_share + (1 - self.least_share) * next_uniform(&self.state)
        self.drawn.clear()
        for i in range(min(<Size>ceil(share * n), <Size>MOST_FEATURES)):
            j = i + <Size>(next_uniform(&self.state) * (n - i))
            self.candidates[i], self.candidates[j] = self.candidates[j], self.candidates[i]
            self.drawn.add_feature(self.candidates[i], self.n_bins[self.candidates[i]])

    cdef void adapt_rate(self) noexcept nogil:
        """Return to the usual rate, as far as that draws neither too few rows nor too many."""
        cdef double per_row = self.rate / max(self.drawn.n_rows, 1)
        self.rate = max(self.usual_rate, per_row * self.fewest_rows)
        self.rate = min(self.rate, per_row * self.most_rows, HIGHEST_RATE)
