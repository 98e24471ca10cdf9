"""What the tests of reading tables share."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    MetricLogisticRegression,
    ValueDifferenceEncoder,
)

ESTIMATORS = [
    MetricLogisticRegression,
    HypergraphClassifier,
    BoostedHypergraphClassifier,
    ValueDifferenceEncoder,
]

# Each makes a table of one column from Python objects, with None for a gap.
CONTAINERS = {
    "pandas": lambda cells: pd.DataFrame({"c": cells}),
    "pandas objects": lambda cells: pd.DataFrame({"c": pd.Series(cells, dtype=object)}),
    "arrow-backed": lambda cells: pa.table({"c": cells}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda cells: pl.from_arrow(pa.table({"c": cells})),
    "arrow": lambda cells: pa.table({"c": cells}),
    "objects": lambda cells: np.array(cells, object)[:, None],
    "lists": lambda cells: [[cell] for cell in cells],
}


def output(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.predict_proba(X)


def fit_output(Estimator, X, y, **parameters):
    return output(Estimator(**parameters).fit(X, y), X)


def encoder(X, **parameters):
    """Fitted to random labels, under which categories have different rates."""
    y = np.random.default_rng(1).random(len(X)) < 0.3
    return ValueDifferenceEncoder(**parameters).fit(X, y)


def partitioned(*parts):
    """A Dask frame whose partitions keep their own dtypes."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda number: parts[number],
            range(len(parts)),
            meta=parts[0][:0],
            enforce_metadata=False,
        )
