"""Poisson sampling: each row is drawn independently, with a known inclusion probability."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from rarefit._kernels.hashing cimport GOLDEN, next_uniform
from rarefit._kernels.isa cimport Size
from rarefit._kernels.view cimport weights_of

import numpy as np


cdef inline Size doublings(double ratio) noexcept nogil:
    """How often 1 must double to pass `ratio`."""
    cdef int64_t bits
    memcpy(&bits, &ratio, 8)
    return max((bits >> 52) - 1022, 0)


def draw(
    const uint8_t[::1] labels not None, const double[::1] weights, uint64_t key,
    const double[::1] rates not None, const double[::1] mean_weights not None,
    const double[::1] scores, const double[::1] cuts not None,
):
    """The rows that are drawn, and their chances of being drawn.

    A row's chance is its class's rate, times the mean of 1 and its weight over the class's mean
    weight: heavy rows are always drawn, and light ones never stand for too many. For class 0, it
    doubles at each of the ascending `cuts` that its score passes. The n-th row of nonzero weight
    draws a hash of `key` + n, so the sample does not depend on how the rows are split up.
    """
    cdef Size i, label, tier, n = labels.shape[0], n_cuts = cuts.shape[0]
    cdef const double* row_weights = weights_of(n, weights)
    if not 0 < rates.shape[0] == mean_weights.shape[0] or (
        n_cuts and (scores is None or scores.shape[0] != n)
    ):
        raise ValueError("The rates or scores do not match the labels.")
    cdef uint64_t state = key * GOLDEN
    cdef vector[Size] rows
    cdef vector[double] chances
    cdef double uniform, chance, spacing = 1 / rates[0]
    with nogil:
        for i in range(n):
            if row_weights and row_weights[i] == 0:
                continue
            uniform = next_uniform(&state)
            label = min(<Size>labels[i], rates.shape[0] - 1)
            chance = rates[label]
            if row_weights and chance < 1:
                chance *= (1 + row_weights[i] / mean_weights[label]) / 2
                spacing = 1 / chance
            if n_cuts and label == 0 and chance < 1:
                # Most rows fail at the one cut that they need, with no search for their tier.
                tier = min(doublings(uniform * spacing), n_cuts)
                if tier and not scores[i] > cuts[tier - 1]:
                    continue
                tier = 0
                while tier < n_cuts and scores[i] > cuts[tier]:
                    tier += 1
                    chance *= 2
            if uniform < chance:
                rows.push_back(i)
                chances.push_back(min(chance, 1.0))
    drawn, drawn_chances = np.empty(rows.size(), np.intp), np.empty(rows.size())
    cdef Size[::1] rows_out = drawn
    cdef double[::1] chances_out = drawn_chances
    for i in range(<Size>rows.size()):
        rows_out[i], chances_out[i] = rows[i], chances[i]
    return drawn, drawn_chances
