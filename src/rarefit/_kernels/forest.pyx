"""Trees over binned rows, and the sum of their votes.

Every row starts in leaf 0. Split k of a tree moves the rows of its parent leaf whose bin is in its
set to leaf k + 1. That has no branch, so a vector of rows passes a split in five instructions.
Votes are integers, so their sum is exact and the same in any order.
"""

from libc.math cimport fabsf
from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from rarefit._kernels.bins cimport CACHE_LINE, Binner
from rarefit._kernels.builtins cimport popcount, trailing_zeros
from rarefit._kernels.isa cimport ANY, BIN_PANEL, FEW, INTERVAL, LOW, SET_BYTES, active
from rarefit._kernels.view cimport BlockView

import numpy as np


VOTE_UNIT = 1.0 / VOTES_PER_UNIT


cdef inline int32_t fourfold(uint8_t byte) noexcept nogil:
    return <int32_t>(byte * 0x01010101U)


cdef void choose_test(const uint8_t* members, Split* split, uint8_t* table) noexcept nogil:
    """Give a split the quickest test for its set, and fill its table of zeros."""
    cdef uint64_t words[4]
    cdef uint64_t firsts
    cdef int i, member = 0, n_runs = 0, n_members = 0
    memcpy(words, members, SET_BYTES)
    for i in range(4):
        firsts = words[i] & ~(words[i] << 1 | words[(i + 3) % 4] >> 63)
        n_runs += popcount(firsts)
        n_members += popcount(words[i])
        if firsts:
            member = 64 * i + trailing_zeros(firsts)
    split.kind = ANY if words[2] | words[3] else LOW if words[0] >> 15 | words[1] else FEW
    # FEW is as quick, and a column's splits are better of one kind, which the processor predicts.
    if n_runs == 1 and split.kind != FEW:
        split.kind = INTERVAL  # shifted so as to end at the top of the signed range
        split.shift, split.limit = fourfold(128 - member - n_members), fourfold(127 - n_members)
        return
    for i in range(4):
        while words[i]:
            member = 64 * i + trailing_zeros(words[i])
            words[i] &= words[i] - 1
            table[member // 128 * 16 + member % 16] |= (
                255 if split.kind == FEW else 1 << member // 16 % 8)


cdef void tally_panel(const uint8_t* leaves, const float* weights, double* sums) noexcept nogil:
    """Add the rows' weights to sums[leaf, class, bank]."""
    cdef uint16_t places[BIN_PANEL]
    cdef double sizes[BIN_PANEL]
    cdef int i
    for i in range(BIN_PANEL):
        places[i] = (2 * leaves[i] + (weights[i] > 0)) * BANKS + (i & (BANKS - 1))
        sizes[i] = fabsf(weights[i])
    for i in range(BIN_PANEL):
        sums[places[i]] += sizes[i]


cdef class Forest:
    """The number of splits in each tree, then all their splits, then all their leaves' votes."""

    def __init__(
        self, Size n_features, const int32_t[::1] sizes not None,
        const int32_t[::1] features not None, const uint8_t[::1] parents not None,
        const uint8_t[:, ::1] sets not None, const int16_t[::1] votes not None,
    ):
        self.n_features = n_features
        cdef Size tree, k, first = 0, n_splits = features.shape[0]
        cdef bint fits = (
            parents.shape[0] == sets.shape[0] == n_splits and sets.shape[1] == SET_BYTES
            and votes.shape[0] == n_splits + sizes.shape[0])
        for tree in range(sizes.shape[0]):
            fits &= 0 <= sizes[tree] < MOST_LEAVES and first + sizes[tree] <= n_splits
            for k in range(sizes[tree] if fits else 0):
                fits &= 0 <= features[first + k] < self.n_features and parents[first + k] <= k
            first += sizes[tree]
        if not fits or first != n_splits:
            raise ValueError("The splits and votes do not form trees.")
        first = 0
        for tree in range(sizes.shape[0]):
            for k in range(first, first + sizes[tree]):
                self.add_split(features[k], parents[k], &sets[k, 0])
            self.end_tree(&votes[first + tree])
            first += sizes[tree]

    def __cinit__(self):
        self.first_splits.assign(1, 0)
        self.first_bytes.assign(1, 0)

    @staticmethod
    def empty(Size n_features):
        cdef Forest forest = Forest.__new__(Forest)
        forest.n_features = n_features
        return forest

    def arrays(self):
        """What it takes to make this forest again."""
        cdef Size k, n = self.splits.size()
        features, parents = np.empty(n, np.int32), np.empty(n, np.uint8)
        sets, votes = np.empty((n, SET_BYTES), np.uint8), np.empty(self.votes.size(), np.int16)
        cdef int32_t[::1] features_out = features
        cdef uint8_t[::1] parents_out = parents
        cdef uint8_t[:, ::1] sets_out = sets
        cdef int16_t[::1] votes_out = votes
        for k in range(n):
            features_out[k] = self.splits[k].feature
            parents_out[k] = self.splits[k].parent & 255
            memcpy(&sets_out[k, 0], &self.sets[k * SET_BYTES], SET_BYTES)
        for k in range(votes_out.shape[0]):
            votes_out[k] = self.votes[k]
        return np.diff(self.first_splits).astype(np.int32), features, parents, sets, votes

    def sums(self, const uint8_t[:, :, ::1] bins not None):
        """The sum of the votes for each row of the panels."""
        self.check(bins)
        result = np.zeros(bins.shape[0] * BIN_PANEL, np.int32)
        cdef int32_t[::1] out = result
        cdef uint8_t leaves[BIN_PANEL]
        cdef Size panel, tree
        with nogil:
            for panel in range(bins.shape[0]):
                for tree in range(self.n_trees):
                    self.add_votes(
                        tree, &bins[panel, 0, 0], BIN_PANEL, leaves, &out[panel * BIN_PANEL])
        return result

    def table_sums(self, Binner binner not None, BlockView view not None, Size start, Size stop):
        """As `sums`, binning a panel at a time; and a row that is not finite, or else -1."""
        binner.check(view, start, stop)
        if binner.n_features != self.n_features:
            raise ValueError("The trees do not match the bins.")
        result = np.zeros(stop - start + BIN_PANEL, np.int32)
        cdef int32_t[::1] out = result
        cdef uint8_t leaves[BIN_PANEL]
        cdef vector[uint8_t] room = vector[uint8_t](self.n_features * BIN_PANEL + CACHE_LINE)
        cdef uint8_t* panel = room.data() + -<size_t>room.data() % <size_t>CACHE_LINE
        cdef Size tree, n, first = start, bad = -1
        with nogil:
            while first < stop and bad < 0:
                n = min(stop - first, <Size>BIN_PANEL)
                bad = binner.fill(view, first, n, panel)
                for tree in range(self.n_trees):
                    self.add_votes(tree, panel, n, leaves, &out[first - start])
                first += n
        return result[:stop - start], bad

    def leaves(self, const uint8_t[:, :, ::1] bins not None):
        """[tree, row]: the leaf of each row of the panels."""
        self.check(bins)
        result = np.empty((self.n_trees, bins.shape[0] * BIN_PANEL), np.uint8)
        cdef uint8_t[:, ::1] out = result
        cdef Size panel, tree
        with nogil:
            for panel in range(bins.shape[0]):
                for tree in range(self.n_trees):
                    self.route(tree, &bins[panel, 0, 0], BIN_PANEL, &out[tree, panel * BIN_PANEL])
        return result

    def tally(self, const uint8_t[:, :, ::1] bins not None, const float[::1] weights not None):
        """[leaf, class]: the weight of the rows in each leaf. Class 0's `weights` are negative."""
        self.check(bins)
        if weights.shape[0] != bins.shape[0] * BIN_PANEL:
            raise ValueError("The weights do not match the bins.")
        result = np.zeros((self.votes.size(), 2, BANKS))
        cdef double[:, :, ::1] out = result
        cdef uint8_t leaves[BIN_PANEL]
        cdef Size panel, tree
        with nogil:
            for panel in range(bins.shape[0]):
                for tree in range(self.n_trees):
                    self.route(tree, &bins[panel, 0, 0], BIN_PANEL, leaves)
                    tally_panel(
                        leaves, &weights[panel * BIN_PANEL],
                        &out[self.first_splits[tree] + tree, 0, 0])
        return result.sum(2)

    cdef void add_split(self, Size feature, Size parent, const uint8_t* members) noexcept nogil:
        self.splits.push_back(Split(feature, ANY, fourfold(parent), 0, 0))
        self.tables.resize(self.sets.size() + <size_t>SET_BYTES)
        choose_test(members, &self.splits.back(), &self.tables[self.sets.size()])
        self.sets.insert(self.sets.end(), members, members + <Size>SET_BYTES)

    cdef void end_tree(self, const int16_t* votes) noexcept nogil:
        """Make a tree of the splits that were added since the last."""
        cdef Size leaf, at, n_leaves = self.splits.size() - self.first_splits.back() + 1
        self.votes.insert(self.votes.end(), votes, votes + n_leaves)
        self.vote_bytes.resize(self.first_bytes.back() + (n_leaves + 15) // 16 * 32)
        for leaf in range(n_leaves):
            at = self.first_bytes.back() + leaf // 16 * 32 + leaf % 16
            self.vote_bytes[at], self.vote_bytes[at + 16] = votes[leaf] & 255, votes[leaf] >> 8
        self.first_splits.push_back(self.splits.size())
        self.first_bytes.push_back(self.vote_bytes.size())
        self.n_trees += 1

    cdef Size route(self, Size tree, const uint8_t* panel, Size n, uint8_t* leaves) noexcept nogil:
        """Fill `leaves`, and return how many the tree has."""
        cdef Size first = self.first_splits[tree], n_splits = self.first_splits[tree + 1] - first
        active().trees.route(
            self.splits.data() + first, self.tables.data() + first * SET_BYTES, n_splits, panel,
            n, leaves)
        return n_splits + 1

    cdef void add_votes(
        self, Size tree, const uint8_t* panel, Size n, uint8_t* leaves, int32_t* out
    ) noexcept nogil:
        cdef Size n_leaves = self.route(tree, panel, n, leaves)
        active().trees.add_votes(&self.vote_bytes[self.first_bytes[tree]], n_leaves, leaves, n, out)

    cdef int check(self, const uint8_t[:, :, ::1] bins) except -1:
        if not (bins.shape[1] == self.n_features > 0 and bins.shape[2] == BIN_PANEL):
            raise ValueError("The trees do not match the bins.")
        return 0
