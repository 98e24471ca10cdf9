"""What held-out rows say about a model's performance on new ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._decision.scores import Scores
from rarefit._types import Array, Floats, Labels, Record
from rarefit.metrics import Confusion, FBeta, GMean
from rarefit.metrics._base import ratio

# Held-out rows are worth less than their number: they judged the folds' models, not the final one.
# They also chose its settings, which flatters it. benchmarks/simulation measures the coverage.
_HIGH_DISCOUNT, _LOW_DISCOUNT = 1.4, 2.0
_DRAWS = 4000  # place an interval's ends to about 1% of its width
_CELLS_AT_ONCE = 2**22  # so there are fewer draws with very many classes


@dataclass
class Evidence:
    """The held-out confusion matrix, in numbers of independent rows."""

    shares: Floats  # of the classes
    class_rows: Floats  # what each class's share is measured on
    matrix: Floats  # [true, predicted]

    @classmethod
    def of(cls, held_out: Scores, predicted: Labels) -> Self:
        n_classes, labels, totals = held_out.n_classes, held_out.labels, held_out.class_totals
        cells = labels.astype(np.intp) * n_classes + predicted
        rates = np.bincount(cells, held_out.weights, n_classes**2).reshape(n_classes, -1)
        rates = rates / totals.clip(1e-300)[:, np.newaxis]
        # Uneven weights need not fall evenly on hits and misses, so each recall has its own size.
        recalls = rates.diagonal()
        deviations = ((predicted == labels) - recalls[labels]) ** 2
        variances = np.bincount(labels, held_out.variances * deviations, n_classes)
        sizes, measured = held_out.effective_rows.copy(), variances > 1e-18 * totals**2
        sizes[measured] = (recalls * (1 - recalls) * totals**2)[measured] / variances[measured]
        return cls(totals / totals.sum(), held_out.effective_rows, rates * sizes[:, np.newaxis])

    def to_record(self) -> Record:
        return {"shares": self.shares, "class_rows": self.class_rows, "matrix": self.matrix}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["shares"], record["class_rows"], record["matrix"])

    def table(self, confidence: float) -> dict[str, Array]:
        """Each metric's estimate, between quantiles of its posterior."""
        n_classes = len(self.shares)
        rng = np.random.default_rng(0)
        n_draws = min(_DRAWS, max(_CELLS_AT_ONCE // n_classes**2, 200))
        rows = self.class_rows.clip(1)
        shares = rng.gamma(rows, self.shares / rows, (n_draws, n_classes))

        def quantile(extra: Floats, level: float, discount: float) -> Floats:
            draws = rng.gamma(self.matrix / discount + extra, size=(n_draws, *self.matrix.shape))
            return np.quantile(list(_metrics(draws, shares).values()), level, axis=1)

        # As in Clopper and Pearson's interval, one more miss for the lower end, and one more hit
        # for the upper.
        hits = np.eye(n_classes)
        misses = (1 - hits) / (n_classes - 1)
        by_name, tail = _metrics(self.matrix, self.shares), (1 - confidence) / 2
        low, high = quantile(misses, tail, _LOW_DISCOUNT), quantile(hits, 1 - tail, _HIGH_DISCOUNT)
        if n_classes == 2:  # the rates of alerts rise with an alert in either class, hit or not
            low[-2:] = quantile(np.array([1, 0]), tail, _LOW_DISCOUNT)[-2:]
            high[-2:] = quantile(np.array([0, 1]), 1 - tail, _LOW_DISCOUNT)[-2:]
        estimate = np.array(list(by_name.values()))
        return {
            "metric": np.array(list(by_name), object),
            "estimate": estimate,
            "low": np.minimum(low, estimate),
            "high": np.maximum(high, estimate),
        }


def rates_of(counts: Confusion) -> dict[str, Floats]:
    """What is reported of two classes."""
    return {
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": FBeta().value(counts),
        "gmean": GMean().value(counts),
        "alert_rate": ratio(counts.tp + counts.fp, sum(counts)),
        "fpr": ratio(counts.fp, counts.fp + counts.tn),
    }


def _metrics(matrices: Floats, shares: Floats) -> dict[str, Floats]:
    rates = matrices / matrices.sum(-1, keepdims=True).clip(1e-300)
    counts = Confusion.of(rates * shares[..., np.newaxis])
    if shares.shape[-1] == 2:
        return rates_of(counts)
    return {
        "precision": counts.precision.mean(-1),
        "recall": counts.recall.mean(-1),
        "f1": FBeta().multiclass_value(counts),
        "gmean": GMean().multiclass_value(counts),
    }
