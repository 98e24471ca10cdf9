"""Check probabilities, intervals and limits on tables whose truth is known."""

import argparse
import sys

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.simulation import checks
from benchmarks.simulation.tables import POPULATIONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=POPULATIONS, default=POPULATIONS)
    parser.add_argument("--models", nargs="+", choices=checks.ESTIMATORS, default=checks.ESTIMATORS)
    parser.add_argument("--metrics", nargs="+", choices=checks.METRICS, default=checks.METRICS)
    parser.add_argument("--seeds", type=int, default=25, help="fits in each cell")
    options = parser.parse_args()
    trials = checks.grid(options.tables, options.models, options.metrics, options.seeds)
    records = Parallel(-1)(delayed(checks.trial)(*arguments) for arguments in trials)
    for keys in (["estimator", "table"], ["estimator", "metric"], ["estimator"]):
        means = pd.DataFrame(records).groupby(keys, sort=False).mean(numeric_only=True)
        print(means.sort_index(level=0, sort_remaining=False).round(2).to_string(na_rep=""), "\n")
    if len(short := checks.shortfalls(records)):
        sys.exit(f"These fall significantly short:\n{short.round(3).to_string(index=False)}")
    print(f"No cell falls significantly short, in {len(records):,} fits.")


if __name__ == "__main__":
    main()
