"""How hyperedges stand with the samples that are related to them."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from rarefit._kernels.isa cimport Size, real

import numpy as np


def confidence(
    const double[:, ::1] related not None, const uint8_t[::1] labels not None,
    const double[::1] class_totals not None,
):
    """Each hyperedge's own class's share of its related weight, with the classes balanced."""
    cdef Size edge, label, n_edges = related.shape[0]
    cdef double part, total
    if labels.shape[0] != n_edges or class_totals.shape[0] != related.shape[1]:
        raise ValueError("The labels or class totals do not match the related weights.")
    result = np.zeros(n_edges)
    cdef double[::1] out = result
    with nogil:
        for edge in range(n_edges):
            total = 0
            for label in range(related.shape[1]):
                part = related[edge, label] / class_totals[label]
                total += part
                if label == labels[edge]:
                    out[edge] = part
            out[edge] /= total if total else 1
    return result


def relate(
    const Size[:, ::1] nearest not None, const float[:, ::1] distances not None,
    const Size[::1] own_edges not None, const uint8_t[::1] labels not None,
    const double[::1] weights not None, Size n_edges,
):
    """Tally samples by their nearest hyperedge of each class (-1 for none), their own aside.

    Returns each hyperedge's related weight by class: its own sample, and those that it is nearest
    to. Then each sample's prototype: its own hyperedge, or else the nearest of its class. Last,
    each sample's difficulty, which nears 1 as another class's hyperedge becomes the nearer one.
    """
    cdef Size i, label, own, winner, n = nearest.shape[0], n_classes = nearest.shape[1]
    cdef double ours, rival
    if not (
        distances.shape[0] == own_edges.shape[0] == labels.shape[0] == weights.shape[0] == n
        and distances.shape[1] == n_classes
        and np.max(labels) < n_classes
        and max(np.max(nearest), np.max(own_edges)) < n_edges
    ):
        raise ValueError("The samples do not match the hyperedges.")
    cdef double[:, ::1] related = np.zeros((n_edges, n_classes))
    cdef Size[::1] prototypes = np.empty(n, np.intp)
    cdef double[::1] difficulties = np.empty(n)
    with nogil:
        for i in range(n):
            own = winner = labels[i]
            rival = INFINITY
            for label in range(n_classes):
                if label != own:
                    rival = min(rival, distances[i, label])
                if distances[i, label] < distances[i, winner]:
                    winner = label
            if nearest[i, winner] >= 0:
                related[nearest[i, winner], own] += weights[i]
            if own_edges[i] >= 0:
                related[own_edges[i], own] += weights[i]
            prototypes[i] = own_edges[i] if own_edges[i] >= 0 else nearest[i, own]
            ours = distances[i, own]
            difficulties[i] = 1 / (1 + (rival / ours) ** 2) if 0 < ours < INFINITY else ours > 0
    return np.asarray(related), np.asarray(prototypes), np.asarray(difficulties)


def centre(
    const real[:, ::1] numbers not None, const Size[::1] rows not None,
    const Size[::1] prototypes not None, const double[::1] weights not None,
    const double[:, ::1] seeds not None,
):
    """Move each seed to the weighted mean of the `rows` that it stands for. Gaps stay gaps."""
    cdef Size i, j, edge, d = seeds.shape[1]
    cdef double step
    if not (
        rows.shape[0] == prototypes.shape[0] == weights.shape[0] and numbers.shape[1] == d
        and 0 <= np.min(rows) <= np.max(rows) < numbers.shape[0]
        and 0 <= np.min(prototypes) <= np.max(prototypes) < seeds.shape[0]
    ):
        raise ValueError("The rows or prototypes do not match the seeds.")
    cdef double[:, ::1] steps = np.zeros((seeds.shape[0], d))
    with nogil:
        for i in range(rows.shape[0]):
            edge = prototypes[i]
            for j in range(d):
                step = numbers[rows[i], j] - seeds[edge, j]
                steps[edge, j] += weights[i] * step if step == step else 0
    totals = np.bincount(prototypes, weights, seeds.shape[0])
    return seeds + steps / totals[:, None]
