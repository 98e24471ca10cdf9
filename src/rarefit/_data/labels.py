"""Labels and weights: from what users have to small class numbers and plain floats."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import column_or_1d

from rarefit._types import Array, Floats, Indices


def as_vector(values: Any, name: str) -> Array:
    """One value a row, by position, from any array, series or one-column table."""
    if np.ma.is_masked(values):
        raise _missing_error(name, "masked")
    if not isinstance(values, np.ndarray) and nw.dependencies.is_into_series(values):
        values = _from_series(unwrap_arrow(nw.from_native(values, series_only=True)), name)
    vector = np.asarray(values)
    if vector.dtype.kind == "U" and isinstance(values, list | tuple):
        cells = np.array(values, object)  # NumPy writes NaN or a number beside text as text
        if not all(issubclass(kind, str) for kind in set(map(type, cells.flat))):
            vector = cells
    if vector.ndim != 1:
        if name == "y":
            vector = column_or_1d(vector, warn=True)
        elif vector.ndim == 2 and vector.shape[1] == 1:
            vector = vector[:, 0]
        else:
            raise ValueError(f"{name} must have one value a row, but has shape {vector.shape}.")
    return vector


def unwrap_arrow(series: Any) -> Any:
    """An ArrowDtype series as Arrow's own, since pandas converts only some Arrow types."""
    native = series.to_native()
    if not (series.implementation.is_pandas() and hasattr(native.dtype, "pyarrow_dtype")):
        return series
    return nw.from_native(native.array.__arrow_array__(), series_only=True)


def _from_series(series: Any, name: str) -> Array:
    if series.null_count():
        raise _missing_error(name, "NaN or null")
    if series.dtype in (nw.Int128, nw.UInt128):  # which NumPy lacks
        return np.array(series.to_list())
    if series.implementation.is_pyarrow() and series.dtype == nw.Categorical:
        native = series.to_native()  # Arrow 16 converts no dictionary with unsigned indices
        return native.cast(native.type.value_type).to_numpy()
    return series.to_numpy()


def _missing_error(name: str, form: str) -> ValueError:
    return ValueError(
        f"{name} has missing values ({form}): drop or fill those rows. They may be a file's blank "
        "rows, title rows or footer."
    )


def factorize(values: Array, name: str) -> tuple[Array, Indices]:
    """The sorted distinct values, and the place of each row's value among them."""
    if values.dtype == object:
        return _factorize_objects(values, name)
    if values.dtype.kind in "biuf" and len(values):
        # Two classes are the usual case, and need no sort.
        low, high = values.min(), values.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            raise ValueError(f"{name} has missing values (NaN) or infinity: drop those rows.")
        is_high = values == high
        n_at_ends = np.count_nonzero(is_high) + np.count_nonzero(values == low)
        if low < high and n_at_ends == len(values):
            return np.array([low, high]), is_high.view(np.uint8)
        if values.dtype.kind in "iu" and low >= 0 and high < 256:
            small = values.astype(np.uint8)
            present = np.bincount(small) > 0
            places = (np.cumsum(present) - 1).astype(np.uint8)
            return np.flatnonzero(present).astype(values.dtype), places.take(small)
    if values.dtype.kind in "mM" and np.isnat(values).any():
        raise _missing_error(name, "NaT")
    return np.unique(values, return_inverse=True)


def _factorize_objects(values: Array, name: str) -> tuple[Array, Indices]:
    items = values.tolist()
    distinct = set(items)
    if any(is_missing(value) for value in distinct):
        raise _missing_error(name, "None or NaN")
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(value).__name__ for value in distinct}))
        raise ValueError(f"{name} mixes {kinds}: give it one type.") from None
    place = {value: index for index, value in enumerate(ordered)}
    is_numeric = all(isinstance(value, int | float | np.number | np.bool_) for value in ordered)
    return (
        np.array(ordered) if is_numeric else np.fromiter(ordered, object, len(ordered)),
        np.fromiter(map(place.__getitem__, items), np.intp, len(items)),
    )


def known_places(y: Array, classes: Array) -> Indices:
    """Each label's place among a fitted model's classes."""
    (found, places), known = factorize(y, "y"), classes.tolist()
    if unknown := [label for label in found.tolist() if label not in known]:
        raise ValueError(
            f"y has labels that the model was not fitted on: {unknown[:5]}. Its classes are "
            f"{known}. Correct those labels, or leave their rows out."
        )
    if found.tolist() == known:
        return places
    return np.array([known.index(label) for label in found.tolist()], np.intp)[places]


def is_missing(value: object) -> bool:
    """True for None, NaN, NaT and pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def positive_index(classes: Array, counts: Array, pos_label: Any = None) -> int:
    """Which of the sorted classes is the positive one."""
    labels = classes.tolist()
    if pos_label is not None:
        if pos_label not in labels:
            message = f"pos_label={pos_label!r} does not occur in y, which has {labels}."
            if labels == [0, 1]:
                message += (
                    " scikit-learn's ensembles and cross_val_predict recode labels to 0 and 1, in "
                    "sorted order. Inside those, give pos_label as that number."
                )
            raise ValueError(message)
        return labels.index(pos_label)
    if labels in ([0, 1], [-1, 1]):
        return 1
    return len(labels) - 1 - int(np.argmin(counts[::-1]))


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Checked weights as float64, not copied if they already are."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        raise ValueError(
            f"sample_weight must hold a number for each row, but is the text {sample_weight!r}. "
            "Pass the column itself, not its name."
        )
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = np.require(as_vector(sample_weight, "sample_weight"), np.float64, ["C", "A"])
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} values for {n_rows} rows.")
    if n_rows and not (weights.min() >= 0 and weights.max() < np.inf):
        raise ValueError("sample_weight has negative, NaN or infinite values.")
    return weights


def relative_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Checked weights of which the largest is 1, so that no sum of them overflows."""
    if (weights := read_weights(sample_weight, n_rows)) is None:
        return np.ones(n_rows)
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights / weights.max()
