"""Cross-validate several classifiers on several data sets, and test the gaps."""

from rarefit.comparison._compare import compare
from rarefit.comparison._result import Comparison

__all__ = ["Comparison", "compare"]
