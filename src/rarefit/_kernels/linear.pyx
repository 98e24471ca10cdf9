"""The linear model's kernels: scores, and the fused sums that training needs.

Each takes rows `start` to `stop` of a table and releases the GIL. Sums add up over any split
of the rows, so threads and Dask partitions need nothing more.
"""

from libc.stdint cimport uint8_t

from rarefit._kernels.isa cimport Size, active, linear_of, real
from rarefit._kernels.view cimport BlockView, weights_of
from rarefit._kernels.tiles cimport Tile, advance, gather, open_tile, score

import numpy as np


def scores(
    BlockView view not None, Size start, Size stop, const double[::1] centres not None,
    const double[:, ::1] coefficients not None,
):
    """Each row's score by each row of `coefficients`, and whether all of them are finite."""
    cdef Tile tile = open_tile(view, start, stop, centres, coefficients, None)
    result = np.empty((stop - start, tile.n_scores))
    cdef double[:, ::1] out = result
    cdef bint finite
    with nogil:
        if view.single:
            finite = write_scores(tile, <float*>tile.scores, &out[0, 0])
        else:
            finite = write_scores(tile, <double*>tile.scores, &out[0, 0])
    return result, finite


cdef int write_scores(Tile tile, real* z, double* out) except -1 nogil:
    cdef Size i, k, n_scores = tile.n_scores
    cdef const real* column
    cdef int broken = 0
    while advance(tile, z):
        score(tile, z)
        for k in range(n_scores):
            column = z + k * tile.capacity
            for i in range(tile.n):
                broken |= column[i] - column[i] != 0  # unlike isfinite, this vectorises
            for i in range(tile.n):
                out[i * n_scores + k] = column[i]
        out += tile.n * n_scores
    return not broken


def logistic_sums(
    BlockView view not None, Size start, Size stop, const double[::1] centres not None,
    const double[:, ::1] coefficients not None, const uint8_t[::1] labels not None,
    const double[::1] weights, const double[::1] class_weights not None,
):
    """Soft FP, the log-likelihood and soft TP, with their gradients, from one read of X.

    Returns an array with a column for each of the three: its gradient, and last its value.
    """
    if coefficients.shape[0] != 1 or class_weights.shape[0] != 2 or labels.shape[0] != view.n_rows:
        raise ValueError("Two classes take one score, two class weights and a label a row.")
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    result = np.zeros((view.width + 1, 3))
    cdef double[:, ::1] out = result
    cdef Tile tile = open_tile(view, start, stop, centres, coefficients, out[:view.width])
    with nogil:
        if view.single:
            sweep_logistic(
                tile, <float*>tile.scores, &labels[0], row_weights, &class_weights[0],
                &out[view.width, 0])
        else:
            sweep_logistic(
                tile, <double*>tile.scores, &labels[0], row_weights, &class_weights[0],
                &out[view.width, 0])
    return result


cdef int sweep_logistic(
    Tile tile, real* z, const uint8_t* labels, const double* weights,
    const double* class_weights, double* sums,
) except -1 nogil:
    cdef real* residuals = <real*>tile.residuals
    while advance(tile, z):
        score(tile, z)
        linear_of(active(), z).logistic(
            z, labels + tile.start, weights + tile.start if weights else NULL, tile.n,
            class_weights, residuals, tile.capacity, sums)
        gather(tile, residuals)
    return 0


def softmax_sums(
    BlockView view not None, Size start, Size stop, const double[::1] centres not None,
    const double[:, ::1] coefficients not None, const uint8_t[::1] labels not None,
    const double[::1] weights, const double[::1] class_weights not None,
    const double[:, ::1] payoffs,
):
    """The soft confusion matrix and the log-likelihood of K classes, with one gradient.

    The gradient is that of the log-likelihood plus the sum of `payoffs` times the matrix; with
    no payoffs it is skipped. Returns K columns: the gradient, the matrix, and each class's
    log-likelihood.
    """
    cdef Size n_classes = coefficients.shape[0]
    if not n_classes or class_weights.shape[0] != n_classes or labels.shape[0] != view.n_rows or (
        payoffs is not None and not payoffs.shape[0] == payoffs.shape[1] == n_classes
    ):
        raise ValueError("The labels, class weights or payoffs have the wrong shape.")
    cdef const double* row_weights = weights_of(view.n_rows, weights)
    cdef const double* payoff = NULL
    if payoffs is not None:
        payoff = &payoffs[0, 0]
    result = np.zeros((view.width + n_classes + 1, n_classes))
    cdef double[:, ::1] out = result
    cdef Tile tile = open_tile(view, start, stop, centres, coefficients, out[:view.width])
    with nogil:
        if view.single:
            sweep_softmax(
                tile, <float*>tile.scores, &labels[0], row_weights, &class_weights[0], payoff,
                &out[view.width, 0])
        else:
            sweep_softmax(
                tile, <double*>tile.scores, &labels[0], row_weights, &class_weights[0], payoff,
                &out[view.width, 0])
    return result


cdef int sweep_softmax(
    Tile tile, real* z, const uint8_t* labels, const double* weights,
    const double* class_weights, const double* payoffs, double* confusion,
) except -1 nogil:
    cdef Size i, k, label, n_classes = tile.n_scores, step = tile.capacity
    cdef real* residuals = <real*>tile.residuals
    cdef real* log_sums = z + n_classes * step
    cdef double* likelihoods = confusion + n_classes * n_classes
    cdef const double* payoff
    cdef double weight, class_weight, expected
    while advance(tile, z):
        score(tile, z)
        for i in range(tile.n):  # the true class's score, kept from the softmax that overwrites it
            residuals[i] = z[min(<Size>labels[tile.start + i], n_classes - 1) * step + i]
        linear_of(active(), z).softmax(z, step, tile.n, n_classes, log_sums)
        for i in range(tile.n):
            label = min(<Size>labels[tile.start + i], n_classes - 1)
            weight = weights[tile.start + i] if weights else 1
            class_weight = class_weights[label]
            likelihoods[label] += weight * class_weight * (residuals[i] - log_sums[i])
            for k in range(n_classes):
                confusion[label * n_classes + k] += weight * z[k * step + i]
            if not payoffs:
                continue
            payoff, expected = payoffs + label * n_classes, class_weight
            for k in range(n_classes):
                expected += payoff[k] * z[k * step + i]
            for k in range(n_classes):
                residuals[k * step + i] = weight * z[k * step + i] * (payoff[k] - expected)
            residuals[label * step + i] += weight * class_weight
        if payoffs:
            gather(tile, residuals)
    return 0
