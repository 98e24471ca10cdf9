"""Seeded tables with a known signal."""

import numpy as np
import pandas as pd
from scipy.special import expit


def numbers(n_rows=600, n_columns=5, seed=0, shift=-4.0):
    """Normal columns, of which the first two give the log-odds."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, (rng.random(n_rows) < expit(2.5 * X[:, 0] - 1.5 * X[:, 1] + shift)).astype(int)


def customers(n_rows=600, seed=0):
    """Numbers, gaps, text and booleans."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "spend": rng.normal(50, 10, n_rows),
            "plan": rng.choice(["basic", "plus", "pro"], n_rows),
            "age": np.where(rng.random(n_rows) < 0.15, np.nan, rng.integers(18, 80, n_rows)),
            "zone": rng.choice(np.array(["north", "south", "east", None], object), n_rows),
            "active": rng.random(n_rows) < 0.5,
        }
    )
    odds = (frame.spend - 50) / 5 + 2.5 * (frame.plan == "pro") + 2 * frame.age.isna() - 4.5
    return frame, (rng.random(n_rows) < expit(odds.to_numpy())).astype(int)


def three_classes(n_rows=900, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.82, 0.12, 0.06])
    return rng.normal(size=(n_rows, 4)) + 2.5 * np.eye(4)[y], y
