"""Warnings that point at the user's line, however deep the call that raises them."""

import inspect
import warnings

# A pipeline, a search or a scorer calls us on the user's behalf.
_SKIPPED_PACKAGES = {"rarefit", "sklearn", "joblib"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _SKIPPED_PACKAGES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
