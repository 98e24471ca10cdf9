"""Which texts are spellings of one value."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from unicodedata import normalize

# Three zeros may follow a thousands separator.
_WHOLE_AS_FLOAT = re.compile(r"([+-]?\d+)\.00?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def spelling_key(text: str) -> Hashable:
    """Equal for texts that differ in case or padding, for "3" and "3.0", and for one ISO date."""
    key = normalize("NFC", text).strip().casefold()
    if "." in key and (whole := _WHOLE_AS_FLOAT.fullmatch(key)):
        return whole[1]
    if "-" in key and _ISO_DATE.match(key):
        with suppress(ValueError):
            return datetime.fromisoformat(key.upper())
    return key


def respellings(texts: Iterable[str]) -> list[list[str]]:
    """The groups of two or more texts that share a key."""
    groups = defaultdict(list)
    for text in texts:
        groups[spelling_key(text)].append(text)
    return [group for group in groups.values() if len(group) > 1]
