"""Pictures of a fitted model. They need the ``plot`` extra."""

from rarefit.plotting._effects import EffectDisplay
from rarefit.plotting._operating_point import OperatingPointDisplay

__all__ = ["EffectDisplay", "OperatingPointDisplay"]
