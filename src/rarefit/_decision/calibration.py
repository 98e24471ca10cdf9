"""From a model's scores to calibrated log-odds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from rarefit._data.block import Block
from rarefit._data.examples import Examples
from rarefit._decision.curve import Curve
from rarefit._kernels.hinges import piecewise_linear
from rarefit._kernels.quasi_newton import InverseHessian, cholesky
from rarefit._kernels.view import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._logistic import layout, solver
from rarefit._logistic.sums import gain
from rarefit._types import Floats, Record

_MOST_KNOTS = 4  # more calibrate no better on tables of up to 300,000 rows
_ROWS_PER_KNOT = 8  # rare ones; the prior alone would set the slope of a piece with fewer
_BEND = 1.0  # the prior's standard deviation for the log-ratio of neighbouring slopes
_TOLERANCE = 1e-3  # of the log-likelihood, far below any evidence
_STEEPEST = 30.0  # log-slope of a trial step, so that none overflows
# Higher log-odds are compressed into this range, where a float64 probability still ranks them.
_SATURATION = 15.0, 25.0


@dataclass
class Calibration:
    """Platt scaling to `linear` log-odds; then, for two classes, a piecewise-linear bend."""

    slope: float
    offsets: Floats  # one for each score
    knots: Floats  # in linear log-odds
    slopes: Floats  # of the bend, before each knot and after the last
    level: float = 0.0  # of the bend, at zero

    @classmethod
    def straight(cls, slope: float, offsets: Floats) -> Self:
        return cls(slope, offsets, np.zeros(0), np.ones(1))

    @property
    def is_identity(self) -> bool:
        return self.slope == 1 and not self.offsets.any() and not len(self.knots)

    def to_record(self) -> Record:
        bend = {"knots": self.knots, "slopes": self.slopes, "level": self.level}
        return {"slope": self.slope, "offsets": self.offsets, **bend}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*(record[name] for name in ("slope", "offsets", "knots", "slopes", "level")))

    def linear(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offsets

    def bend(self, linear: Floats) -> Floats:
        return piecewise_linear(linear, self.level, self.knots, self.slopes)

    def __call__(self, scores: Floats) -> Floats:
        linear = self.linear(scores)
        return self.bend(linear) if len(self.knots) else linear


def calibrate(curve: Curve, class_totals: Floats) -> Calibration:
    """Maximise the likelihood, with the classes weighted to their true `class_totals`."""
    line, _ = fit_line(curve, class_totals)
    if curve.n_classes > 2:
        return line
    linear = line.linear(curve.values)
    return _unsaturated(_bent(line, curve.with_values(linear), class_totals), linear.max())


def fit_line(curve: Curve, class_totals: Floats) -> tuple[Calibration, float]:
    """Platt scaling, and its log-likelihood in rows of the rarest class.

    The slope's log has a standard normal prior. So the slope stays positive, which keeps the
    ranking, and finite, even where the scores separate the classes.
    """
    n_scores, is_seen = curve.values.shape[1], curve.class_totals > 0
    examples, class_weights = _examples(curve, curve.values), _class_weights(curve, class_totals)
    coefficients = np.zeros((n_scores, FIRST_SLOT + n_scores))
    diagonal = coefficients.ravel()[FIRST_SLOT :: FIRST_SLOT + n_scores + 1]
    likelihoods = []

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_slope = min(float(parameters[-1]), _STEEPEST)
        slope = np.exp(log_slope)
        coefficients[:, INTERCEPT_SLOT], diagonal[:] = parameters[:-1], slope
        value, by_slot = gain(examples, coefficients, None, class_weights)
        by_slot, gradient = by_slot.reshape(n_scores, -1), np.empty(n_scores + 1)
        # A class that was never held out has nothing to move its offset.
        gradient[:-1] = -by_slot[:, INTERCEPT_SLOT] * is_seen[-n_scores:]
        gradient[-1] = log_slope - slope * by_slot.trace(FIRST_SLOT)
        likelihoods.append(value)
        return log_slope**2 / 2 - value, gradient

    rows = class_weights * curve.class_totals
    logs = np.log(class_totals / class_totals.max())
    start = np.append(logs[1] - logs[0] if n_scores == 1 else logs, 0.0)
    curvatures = np.append(np.ones(n_scores), 2.0) * rows[is_seen].min()
    found, _ = solver.minimize(loss, start, solver.diagonal_inverse(curvatures), _TOLERANCE)
    return Calibration.straight(float(np.exp(found[-1])), found[:-1]), likelihoods[-1]


def _bent(line: Calibration, curve: Curve, class_totals: Floats) -> Calibration:
    """Fit a slope to each piece of the linear log-odds, under a prior that they change little."""
    knots = _knots(curve)
    if not len(knots):
        return line
    lows, highs = np.append(-np.inf, knots), np.append(knots, np.inf)
    pieces = curve.values.clip(lows, highs) - np.clip(0, lows, highs)
    examples, class_weights = _examples(curve, pieces), _class_weights(curve, class_totals)
    differences = np.diff(np.eye(len(knots) + 2)[1:], axis=0) / _BEND
    prior = np.einsum("ki,kj->ij", differences, differences)
    prior[1:, 1:] += 1 / len(lows) ** 2  # the mean log-slope is standard normal

    def loss(parameters: Floats) -> tuple[float, Floats]:
        factors = np.exp(parameters.clip(max=_STEEPEST))
        coefficients = layout.lay_out(parameters[0], factors[np.newaxis, 1:])
        value, by_slot = gain(examples, coefficients, None, class_weights)
        gradient = (prior * parameters).sum(1)
        value = float((gradient * parameters).sum()) / 2 - value
        gradient[0] -= by_slot[INTERCEPT_SLOT]
        gradient[1:] -= by_slot[FIRST_SLOT:] * factors[1:]
        return value, gradient

    p, design = expit(curve.values[:, 0]), np.column_stack([np.ones(len(pieces)), pieces])
    information = p * (1 - p) * curve.weights * class_weights[curve.labels]
    hessian = prior + np.einsum("ij,ik->jk", design * information[:, np.newaxis], design)
    cholesky(hessian, 1e-9)
    inverse = InverseHessian(hessian, np.ones(len(hessian)))
    found, _ = solver.minimize(loss, np.zeros(len(hessian)), inverse, _TOLERANCE)
    return Calibration(line.slope, line.offsets, knots, np.exp(found[1:]), float(found[0]))


def _knots(curve: Curve) -> Floats:
    """At even quantiles of the rarer class's scores."""
    count = min(int(curve.n_rare) // _ROWS_PER_KNOT, _MOST_KNOTS)
    is_rare = curve.labels == curve.class_totals.argmin()
    above = curve.weights[is_rare].cumsum()
    places = above.searchsorted(above[-1] * (np.arange(count) + 0.5) / max(count, 1))
    return np.unique(curve.values[is_rare, 0][places])


def _unsaturated(calibration: Calibration, highest: float) -> Calibration:
    """Flatten the top of the bend, if the `highest` linear log-odds would round to certainty."""
    (start, ceiling), slopes = _SATURATION, calibration.slopes
    places = np.append(calibration.knots, highest)
    values = calibration.bend(places[:, np.newaxis])[:, 0]
    if values[-1] <= ceiling:
        return calibration
    piece = int((values > start).argmax())
    knot = places[piece] - (values[piece] - start) / slopes[piece]
    knots = np.append(places[:piece], knot)
    slopes = np.append(slopes[: piece + 1], (ceiling - start) / (highest - knot))
    level = start - piecewise_linear(np.array([[knot]]), 0, knots, slopes).item()
    return Calibration(calibration.slope, calibration.offsets, knots, slopes, level)


def _examples(curve: Curve, values: Floats) -> Examples:
    n_points, n_features = values.shape
    block = Block(n_points, values, [], [], np.zeros(n_features), n_features, n_threads=1)
    return Examples(block, curve.labels, curve.n_classes, curve.weights)


def _class_weights(curve: Curve, class_totals: Floats) -> Floats:
    """What brings the classes to `class_totals`, in the unit of one independent rare row."""
    is_seen = curve.class_totals > 0
    unit = class_totals[is_seen].min() / curve.n_rare
    return is_seen * class_totals / np.where(is_seen, curve.class_totals, 1) / unit
