"""The split of one feature that gains most, from its cumulative histogram.

`cut_*` find a cut and its gain. For the one that is chosen, `*_side` mark the bins that move to
the new leaf, and return their sum.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from rarefit._kernels.bins cimport GAP_BIN, N_BINS
from rarefit._kernels.isa cimport active
from rarefit._kernels.residuals cimport PADDING, hessian_of, residual_of

import numpy as np

cdef enum:
    BIN_BITS = N_BINS - 1  # a float's lowest bits carry a bin, so that one comparison moves both


def best_split(histogram, CutRule rule, category_rule=None, double fraction=-1):
    """One feature's gain, the bins that move, and their sum."""
    cdef Size n_bins = len(histogram)
    if not 2 <= n_bins <= N_BINS:
        raise ValueError(f"A feature has from 2 to {N_BINS} bins.")
    cdef const uint64_t[::1] sums = np.pad(histogram, (0, PADDING))
    cdef uint8_t[::1] moves = np.zeros(N_BINS, np.uint8)
    cdef Cut cut
    total = 0
    if category_rule is None:
        cut = cut_numbers(&sums[0], n_bins, &rule, fraction)
        if cut.gain > 0:
            total = number_side(&sums[0], n_bins, cut, 0.5, &moves[0])
    else:
        cut = cut_categories(&sums[0], n_bins, &rule, category_rule)
        if cut.gain > 0:
            total = category_side(&sums[0], n_bins, cut, &rule, category_rule, &moves[0])
    return cut.gain, np.asarray(moves).view(bool), total


cdef inline Cut best_cut(
    const uint64_t* lefts, Size first, Size n, uint64_t less, uint64_t total, const CutRule* rule
) noexcept nogil:
    """Among n `lefts`, each without the sum `less`, which is the gaps' if they go right."""
    cdef uint32_t found = active().trees.best_cut(lefts + first, n, less, total, rule)
    cdef Cut cut = Cut(0, first + (found & BIN_BITS), less != 0)
    found -= found & BIN_BITS
    memcpy(&cut.gain, &found, sizeof(float))
    return cut


cdef inline Size first_above(const uint64_t* sums, Size n, int32_t hessian) noexcept nogil:
    """The first of n ascending sums whose Hessian passes this one, or else the last."""
    cdef Size half, first = 0
    while n > 1:
        half = n // 2
        first += half * (hessian_of(sums[first + half - 1]) <= hessian)
        n -= half
    return first


cdef Cut cut_numbers(
    const uint64_t* sums, Size n_bins, const CutRule* rule, double fraction
) noexcept nogil:
    """Tries the one cut at this `fraction` of the rows' range, or all cuts if that is -1."""
    cdef uint64_t gaps = sums[GAP_BIN], total = sums[n_bins - 1]
    cdef Size first = 1, n = n_bins - 2
    if fraction >= 0:
        first = first_above(sums, n_bins, hessian_of(gaps))
        n = first_above(sums, n_bins, hessian_of(total) - 1) - first
        first, n = first + <Size>(fraction * n), min(n, 1)
    cdef Cut other, best = best_cut(sums, first, n, 0, total, rule)
    cdef CutRule unordered
    if gaps:
        other = best_cut(sums, first, n, gaps, total, rule)
        best = other if other.gain > best.gain else best
        unordered = rule[0]
        unordered.direction = 0
        other = best_cut(sums, GAP_BIN, 1, 0, total, &unordered)
        best = other if other.gain >= best.gain else best
    return best


cdef uint64_t number_side(
    const uint64_t* sums, Size n_bins, Cut cut, double fraction, uint8_t* moves
) noexcept nogil:
    """The higher bins move. Among empty bins, the cut falls at this `fraction` of them."""
    cdef uint64_t gaps = sums[GAP_BIN], left = sums[cut.last], total = sums[n_bins - 1]
    cdef Size last = cut.last
    if last != GAP_BIN:
        last = max(first_above(sums, n_bins, hessian_of(left) - 1), 1)
        last += <Size>(fraction * (first_above(sums, n_bins, hessian_of(left)) - last))
    memset(moves, 0, last + 1)
    memset(moves + last + 1, 1, N_BINS - last - 1)
    # With no gaps to learn from, they follow most of the rows.
    moves[GAP_BIN] = cut.gap_is_right if gaps else hessian_of(total - left) > hessian_of(left)
    return total - left + gaps * moves[GAP_BIN]


cdef Size order_categories(
    const uint64_t* sums, Size n_bins, const CutRule* rule, float smoothing, uint8_t* bins,
    uint64_t* lefts,
) noexcept nogil:
    """Put the bins that have rows in order of their values, and accumulate them in that order."""
    cdef int32_t keys[N_BINS]
    cdef int32_t ranks[N_BINS]
    cdef uint64_t own[N_BINS]
    cdef uint8_t present[N_BINS]
    cdef uint64_t total = 0
    cdef Size i, n = 0
    cdef float hessian, value
    cdef int32_t bits
    for i in range(n_bins):
        present[n], own[n], total = i, sums[i] - total, sums[i]
        n += own[n] != 0
    cdef float mean = residual_of(total) * rule.residual_unit / (
        hessian_of(total) * rule.hessian_unit + rule.l2)
    for i in range(n):
        hessian = hessian_of(own[i]) * rule.hessian_unit
        value = (residual_of(own[i]) * rule.residual_unit - mean * hessian) / (hessian + smoothing)
        memcpy(&bits, &value, sizeof(float))  # as an integer in the same order, made unique by i
        keys[i] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) & ~BIN_BITS | i
    active().trees.rank(keys, n, ranks)
    for i in range(n):
        bins[ranks[i]], lefts[ranks[i]] = present[i], own[i]
    for i in range(1, n):
        lefts[i] += lefts[i - 1]
    return n


cdef Cut cut_categories(
    const uint64_t* sums, Size n_bins, const CutRule* rule, CategoryRule by
) noexcept nogil:
    cdef uint8_t bins[N_BINS]
    cdef uint64_t lefts[N_BINS + PADDING]
    cdef Size n = order_categories(sums, n_bins, rule, by.smoothing, bins, lefts)
    memset(lefts + n, 0, PADDING * sizeof(uint64_t))
    cdef Cut cut = best_cut(lefts, 0, n - 1, 0, sums[n_bins - 1], rule)
    # The order was chosen on these rows, which flatters the gain. It keeps at least its mean over
    # the degrees of freedom, since a column that matters only with another gains little at first.
    if cut.gain > 0:
        cut.gain = max(cut.gain - by.charge * max(n - by.n_free, 0), cut.gain / (n - 1))
    return cut


cdef uint64_t category_side(
    const uint64_t* sums, Size n_bins, Cut cut, const CutRule* rule, CategoryRule by,
    uint8_t* moves,
) noexcept nogil:
    """The lighter side moves, so that categories with no rows here follow most of the rows."""
    cdef uint8_t bins[N_BINS]
    cdef uint64_t lefts[N_BINS]
    cdef Size i, n = order_categories(sums, n_bins, rule, by.smoothing, bins, lefts)
    cdef uint64_t left = lefts[cut.last], right = sums[n_bins - 1] - left
    cdef bint left_moves = hessian_of(left) < hessian_of(right)
    memset(moves, 0, N_BINS)
    for i in range(n):
        moves[bins[i]] = (i <= cut.last) == left_moves
    return left if left_moves else right
