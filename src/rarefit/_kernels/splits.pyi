from rarefit._types import Array, Mask

def best_split(
    histogram: Array,
    rule: dict[str, float],
    category_rule: dict[str, float] | None = None,
    fraction: float = -1,
) -> tuple[float, Mask, int]: ...
