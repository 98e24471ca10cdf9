"""The public data sets in ``benchmarks/data``, and seeded synthetic ones."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import train_test_split

DATA = Path(__file__).parent / "data"
LARGE_TABLES = ["letter_h", "bank", "census", "credit", "endgame8", "fars", "flights", "tv_churn"]
# Their terms are unclear, so these are read where empulse ships them: the file, the label, and the
# columns that are no features. Its own loaders would clean `credit`.
IN_EMPULSE = {
    "credit": ("creditscoring1", "SeriousDlqin2yrs", ["id"]),
    "tv_churn": ("churn_tv_subscriptions", "target", ["id", "C_FP", "C_FN", "C_TP", "C_TN"]),
}


def names(group):
    """The sets of one group: "suite", "large", "field" or "multiclass"."""
    return sorted(path.stem for path in (DATA / group).glob("*.parquet"))


def load(name, keep=()):
    """One set as a data frame and an array of labels. It also has any columns to `keep`."""
    if name in IN_EMPULSE:
        stem, label, others = IN_EMPULSE[name]
        path = distribution("empulse").locate_file(f"empulse/datasets/data/{stem}.csv.gz")
        frame = pd.read_csv(path)
        others = [column for column in others if column not in keep]
        return frame.drop(columns=[label, *others]).astype(float), frame[label].to_numpy(bool)
    [path] = DATA.glob(f"*/{name}.parquet")
    frame = pd.read_parquet(path)
    return frame.drop(columns="target"), frame["target"].to_numpy()


def split(name, most_rows=None):
    """A large table, or a sample of it, as X, new X, y and new y, with 30% of the rows new."""
    X, y = load(name)
    if most_rows and most_rows < len(y):
        X, _, y, _ = train_test_split(X, y, train_size=most_rows, stratify=y, random_state=0)
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)


def trends_and_interactions(n_rows, *, rate=0.02, seed=0):
    """Thirty float32 columns: twelve trends, a product, a corner, a wave, a bowl, and noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 30), "float32")
    scores = X[:, :12] @ rng.normal(0, 0.35, 12).astype("float32") + 0.8 * X[:, 12] * X[:, 13]
    scores += 1.2 * ((X[:, 14] > 0.5) & (X[:, 15] < 0))
    scores += 0.6 * np.sin(2 * X[:, 16]) + 0.3 * X[:, 17] ** 2
    return X, _noisy_labels(scores[:, np.newaxis], rate, rng)


def correlated(n_rows, n_columns, dtype="float64", *, rate=0.03, n_classes=2, seed=0):
    """Columns that share a few latent factors, and noisy linear labels.

    Each rare class takes about `rate` of the rows.
    """
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(max(2, n_columns // 4), n_columns)).astype("float32")
    loadings /= np.sqrt(len(loadings))
    directions = rng.normal(size=(n_columns, n_classes - 1)).astype("float32")
    X = np.empty((n_rows, n_columns), dtype)
    scores = np.empty((n_rows, n_classes - 1), "float32")
    step = max(1, 2**20 // n_columns)
    for start in range(0, n_rows, step):
        block = X[start : start + step]
        block[:] = rng.standard_normal((len(block), len(loadings)), "float32") @ loadings
        block += 0.3 * rng.standard_normal(block.shape, "float32")
        scores[start : start + step] = block @ directions
    return X, _noisy_labels(scores, rate, rng)


def clicks(n_rows, n_columns, per_row=40, *, rate=0.03, seed=0):
    """A CSR matrix of indicators with a long tail of rare columns, and noisy linear labels."""
    rng = np.random.default_rng(seed)
    columns = (n_columns * rng.random(n_rows * per_row) ** 3).astype("int32")
    pointers = np.arange(0, len(columns) + 1, per_row, dtype="int32")
    X = sparse.csr_matrix((np.ones(len(columns)), columns, pointers), (n_rows, n_columns))
    X.sum_duplicates()
    scores = X @ rng.normal(size=(n_columns, 1))
    return X, _noisy_labels(scores - scores.mean(), rate, rng)


def _noisy_labels(scores, rate, rng):
    labels = np.zeros(len(scores), "int64")
    for label, score in enumerate(scores.T, start=1):
        noisy = 2.5 * score / score.std() + rng.logistic(size=len(score))
        labels[noisy > np.quantile(noisy, 1 - rate)] = label
    return labels
