"""What asv tracks from commit to commit: time, peak memory and quality, through the public API."""

import os
import sys
from pathlib import Path

# asv imports this folder alone, and the data sets are one level up.
sys.path.append(str(Path(__file__).parents[2]))


def rows(n_rows):
    return max(int(n_rows * float(os.environ.get("RAREFIT_BENCHMARK_SCALE", 1))), 1000)
