"""From a file to the estimator that wrote it."""

from os import PathLike
from pathlib import Path
from typing import Any

from rarefit._estimator import RareClassifier
from rarefit._storage import archive
from rarefit.boosted.estimator import BoostedHypergraphClassifier
from rarefit.hypergraph.estimator import HypergraphClassifier
from rarefit.linear.estimator import MetricLogisticRegression

_ESTIMATORS: dict[str, type[RareClassifier[Any]]] = {
    cls.__name__: cls
    for cls in (MetricLogisticRegression, HypergraphClassifier, BoostedHypergraphClassifier)
}


def load(path: str | PathLike[str]) -> Any:
    """Open a model that its `save` method wrote, in this release or an earlier one.

    Loading runs no code from the file, and the model predicts as it did.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a newer release.
    """
    data = Path(path).read_bytes()
    try:
        record = archive.read(data)
        if not record["schema"]["n_columns"] < len(data):
            raise ValueError("it claims more columns than it holds")
        return _ESTIMATORS[record["estimator"]]._from_record(record)
    except archive.NewerFormatError:
        raise
    except Exception as error:  # damage can surface as almost any exception
        raise ValueError(f"{path} is damaged, or is not a rarefit model: {error}") from error
