"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, *, extra: str) -> Any:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which the {extra!r} extra installs. "
            f'In your clone of rarefit, run: pip install ".[{extra}]"'
        ) from error
