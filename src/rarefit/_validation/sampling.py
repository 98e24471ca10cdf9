"""Bounded samples that stand in for all the training rows."""

from dataclasses import replace

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._kernels import threads
from rarefit._kernels.draw import draw
from rarefit._logistic import layout
from rarefit._types import Floats, Indices

_NO_CUTS = np.zeros(0)
_FEWEST_ABOVE_A_CUT = 8  # pilot rows; fewer place it too loosely
_WORTH_SAMPLING = 0.6  # of the rows at most; beyond that, drawing costs what it saves


def draw_all(data: TrainingData) -> Examples:
    """Every row of nonzero weight."""
    return _join(data, data.collect(_whole_partition))


def draw_by_class(data: TrainingData, sizes: Floats, seed: int) -> Examples:
    """About `sizes` rows of each class, weighted to stand for the rest; or all, if that is few."""
    if _saves_little(data, sizes):
        return draw_all(data)
    rates = np.minimum(sizes / data.class_rows, 1)
    return _join(data, data.collect(_draw, seed, rates, _mean_weights(data), None, _NO_CUTS))


def draw_by_score(
    data: TrainingData, sizes: Floats, seed: int, pilot: Examples, coefficients: Floats
) -> Examples:
    """As `draw_by_class`, but favouring the negatives that a linear model scores highest.

    A uniform sample holds too few of the negatives that cause false alarms. Here the top half,
    quarter, eighth and so on of them, as measured on the `pilot` sample, each get the same number
    of rows, so the false alarms are counted with the same relative error at every threshold.
    """
    if _saves_little(data, sizes):
        return draw_all(data)
    ranked = np.sort(layout.scores(pilot.block, coefficients)[pilot.labels == 0, 0])[::-1]
    n_cuts = max(int(np.log2(max(len(ranked), 1) / _FEWEST_ABOVE_A_CUT)), 0)
    cuts = ranked[len(ranked) >> np.arange(1, n_cuts + 1)]
    # The base rate at which the tiers add up to the size, given that no chance exceeds 1.
    shares = np.bincount(np.searchsorted(cuts, ranked), minlength=n_cuts + 1) / len(ranked)
    doublings = 2.0 ** np.arange(n_cuts + 1)
    bases = 1 / doublings[::-1]
    drawn = (np.minimum(np.outer(bases, doublings), 1) * shares).sum(1)
    rates = np.minimum(sizes / data.class_rows, 1)
    rates[0] = np.interp(rates[0], [0, *drawn], [0, *bases])
    return _join(
        data, data.collect(_draw, seed + 1, rates, _mean_weights(data), coefficients, cuts)
    )


def rows_by_class(sample: Examples, most: int, rng: np.random.Generator) -> Indices:
    """In order, the rows of each class, or a random `most` of them."""
    by_class = (np.flatnonzero(sample.labels == label) for label in range(sample.n_classes))
    chosen = [r if len(r) <= most else rng.choice(r, most, False, shuffle=False) for r in by_class]
    return np.sort(np.concatenate(chosen))


def _saves_little(data: TrainingData, sizes: Floats) -> bool:
    return bool(np.minimum(sizes, data.class_rows).sum() > _WORTH_SAMPLING * data.n_weighted_rows)


def _mean_weights(data: TrainingData) -> Floats:
    return data.class_totals / data.class_rows


def _whole_partition(examples: Examples) -> Examples:
    rows = np.flatnonzero(examples.weights)
    if len(rows) == len(examples) and examples.block.is_sparse:  # as compact as a copy would be
        return replace(
            examples, weights=examples.weights[rows], positions=examples.first_row + rows
        )
    return examples.take(rows)


def _draw(
    examples: Examples,
    seed: int,
    rates: Floats,
    mean_weights: Floats,
    coefficients: Floats | None,
    cuts: Floats,
) -> Examples:
    block, weights = examples.block, examples.stored_weights
    chunks = block.chunks()
    counts = [b - a if weights is None else int(np.count_nonzero(weights[a:b])) for a, b in chunks]
    ranks = examples.first_rank + np.cumsum([0, *counts[:-1]])

    def draw_chunk(index: int) -> tuple[Floats, Floats]:
        start, stop = chunks[index]
        scores = None
        if coefficients is not None:
            scores = layout.some_scores(block, coefficients, start, stop)[:, 0]
        key = (seed << 40) + int(ranks[index])
        rows, chances = draw(
            examples.labels[start:stop],
            None if weights is None else weights[start:stop],
            key % 2**64,
            rates,
            mean_weights,
            scores,
            cuts,
        )
        return rows + start, chances

    drawn = threads.run(draw_chunk, range(len(chunks)), block.n_threads)
    rows, chances = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    sample = examples.take(rows)
    return sample.reweighted(sample.weights / chances)


def _join(data: TrainingData, parts: list[Examples]) -> Examples:
    sample = Examples.concatenate(parts)
    sample.block.n_threads = data.n_threads
    if len(sample) == data.n_weighted_rows:
        return sample
    # Each class's weight is known exactly, so the randomness of the draw need not change it.
    factors = data.class_totals / sample.class_totals
    return sample.reweighted(sample.weights * factors[sample.labels])
