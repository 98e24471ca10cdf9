"""What each column adds to each row's votes.

Each split on a row's path moves its expected vote, and that move goes to the split's column
(Saabas's method). A leaf's moves are summed once, so a row costs one lookup for each column.
"""

from libc.stdint cimport int32_t, uint8_t
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from rarefit._kernels.forest cimport Forest
from rarefit._kernels.isa cimport BIN_PANEL, Size

import numpy as np

ctypedef pair[Size, double] Credit  # a column, and what it adds


cdef void add_credit(vector[Credit]* credits, Size column, double shift) noexcept nogil:
    cdef size_t i
    for i in range(credits.size()):
        if credits[0][i].first == column:
            credits[0][i].second += shift
            return
    credits.push_back(Credit(column, shift))


cdef class Attribution:
    """From each split's column, and its [split, side] `shifts` for rows that stay and move."""

    cdef Forest forest
    cdef Size n_columns
    cdef vector[Credit] credits  # [leaf, credit], padded to one length in each tree
    cdef vector[Size] firsts, widths  # of each tree

    def __init__(
        self, Forest forest not None, const int32_t[::1] columns not None,
        const double[:, ::1] shifts not None, Size n_columns,
    ):
        cdef vector[vector[Credit]] leaves
        cdef Size tree, k, parent, width
        if not (
            columns.shape[0] == shifts.shape[0] == <Size>forest.splits.size()
            and shifts.shape[1] == 2 and n_columns > 0
            and (np.asarray(columns).view(np.uint32) < n_columns).all()
        ):
            raise ValueError("The columns or the shifts do not match the splits.")
        self.forest, self.n_columns = forest, n_columns
        for tree in range(forest.n_trees):
            leaves.assign(1, vector[Credit]())
            width = 0
            for k in range(forest.first_splits[tree], forest.first_splits[tree + 1]):
                parent = forest.splits[k].parent & 255
                leaves.push_back(leaves[parent])
                add_credit(&leaves[parent], columns[k], shifts[k, 0])
                add_credit(&leaves.back(), columns[k], shifts[k, 1])
                width = max(width, <Size>leaves[parent].size())
            self.firsts.push_back(self.credits.size())
            self.widths.push_back(width)
            for k in range(<Size>leaves.size()):
                leaves[k].resize(width)
                self.credits.insert(self.credits.end(), leaves[k].begin(), leaves[k].end())

    def sums(self, const uint8_t[:, :, ::1] bins not None):
        """[column, row], for the rows of the panels."""
        self.forest.check(bins)
        result = np.empty((self.n_columns, bins.shape[0] * BIN_PANEL))
        cdef double[:, ::1] out = result
        cdef vector[double] sums  # [row, column], of one panel
        cdef uint8_t leaves[BIN_PANEL]
        cdef const Credit* credits
        cdef double* row
        cdef Size panel, tree, i, k, width
        with nogil:
            for panel in range(bins.shape[0]):
                sums.assign(BIN_PANEL * self.n_columns, 0)
                for tree in range(self.forest.n_trees):
                    self.forest.route(tree, &bins[panel, 0, 0], BIN_PANEL, leaves)
                    width = self.widths[tree]
                    for k in range(width):
                        credits, row = &self.credits[self.firsts[tree] + k], sums.data()
                        for i in range(BIN_PANEL):
                            row[credits[leaves[i] * width].first] += (
                                credits[leaves[i] * width].second)
                            row += self.n_columns
                for k in range(self.n_columns):
                    for i in range(BIN_PANEL):
                        out[k, panel * BIN_PANEL + i] = sums[i * self.n_columns + k]
        return result
