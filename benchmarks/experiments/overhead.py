"""Measure what `compare` adds to the time of the default estimators, in one process."""

from time import perf_counter

import pandas as pd

from benchmarks.experiments import _common as common
from benchmarks.experiments.peers import defaults
from rarefit import compare


def measure(estimators, suite, cv):
    """Seconds inside the estimators and outside them, on each set."""
    rows = {}
    for name, dataset in suite.items():
        started = perf_counter()
        scores = compare(estimators, {name: dataset}, cv=cv).scores
        elapsed = perf_counter() - started
        if scores["error"].notna().any():
            raise RuntimeError(f"A fit failed on {name}, so its time would count as overhead.")
        fit, predict = scores["fit_time"].sum(), scores["predict_time"].sum()
        rows[name] = fit, predict, elapsed - fit - predict
    return pd.DataFrame(rows, index=["Fit, s", "Predict, s", "Added, s"]).T


def main():
    options = common.make_parser(__doc__, folds=10, repeats=1).parse_args()
    suite = common.load_suite(options)
    cv = common.make_splitter(options)
    estimators = {name: model for name, model in defaults(None).items() if model.metric == "gmean"}
    # Imports and thread pools are paid for once a process, so keep them out of the first set.
    compare(estimators, {"warm-up": next(iter(suite.values()))}, cv=2)

    table = measure(estimators, suite, cv)
    table.loc["All"] = table.sum()
    table["Added to the fits"] = (table["Added, s"] / table["Fit, s"]).map("{:.1%}".format)
    common.print_heading("The cost of compare", suite, cv)
    print(f"Estimators: {', '.join(estimators)}.")
    print("Added time is all but fitting and predicting: splitting, cloning, copying and scoring.")
    common.print_table("Time on each set", table.rename_axis("dataset"))


if __name__ == "__main__":
    main()
