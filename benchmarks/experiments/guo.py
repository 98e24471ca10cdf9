"""Rerun the experiment of Guo et al. (2016) on the suite, and check their claims."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import rarefit
from benchmarks.experiments import _common as common
from rarefit.metrics import Blend, FBeta, GMean

PAPER_METHODS = ["LD", "LD-US", "LD-OS", "LD-GM", "LD-FM"]
PROPOSED = ["LD-GM", "LD-FM"]
RECALL_GAINS = {"LD-GM": 33.44, "LD-FM": 24.78}


def baselines():
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    # The paper's LD maximises the plain likelihood.
    plain = LogisticRegression(C=np.inf)
    return {
        "LD": common.prepared(plain),
        "LD-US": common.prepared(RandomUnderSampler(random_state=0), plain),
        "LD-OS": common.prepared(RandomOverSampler(random_state=0), plain),
    }


def ours():
    from rarefit import papers

    metrics = {"gmean": "gmean", "f1": "f1", "blend": Blend(GMean(), FBeta(1))}
    models = {"LD-GM": papers.ld_gm(), "LD-FM": papers.ld_fm()} | {
        f"linear_{name}": rarefit.MetricLogisticRegression(metric=metric)
        for name, metric in metrics.items()
    }
    return {name: model.set_params(n_threads=1) for name, model in models.items()}


def thin(X, y):
    """Drop random positive rows until there are over four negative rows to each."""
    most_positives = (np.count_nonzero(~y) - 1) // 4
    positives = np.random.default_rng(0).permutation(np.flatnonzero(y))
    kept = np.delete(np.arange(len(y)), positives[most_positives:])
    return X.iloc[kept], y[kept]


def check_claims(result):
    """Each claim, what is measured among the paper's five methods, and whether it holds."""
    result = common.only(result, PAPER_METHODS)
    claims = {}

    recall = result.means("recall")
    for name, claimed in RECALL_GAINS.items():
        points = 100 * (recall[name] - recall["LD"])
        ratio = recall[name] / recall["LD"]
        claim = f"{name} lifts LD's recall by {claimed}"
        claims[f"{claim} percent, read as points"] = f"{points:+.2f}", points >= claimed
        claims[f"{claim} percent, read as a ratio"] = f"× {ratio:.3f}", ratio >= 1 + claimed / 100

    firsts = {}
    for metric in ("gmean", "f1"):
        ranks = result.rank_table(metric)
        firsts[common.TITLES[metric]] = ranks[PROPOSED].min(axis=1) == ranks.min(axis=1)
    firsts["both at once"] = firsts["G-mean"] & firsts["F1"]
    for title, is_first in firsts.items():
        claims[f"LD-GM or LD-FM is first (or tied) on 12 of 15 sets, by {title}"] = (
            f"{is_first.sum()} of {len(is_first)}",
            15 * is_first.sum() >= 12 * len(is_first),
        )

    for name, metric in (("LD", "accuracy"), ("LD-GM", "gmean"), ("LD-FM", "f1")):
        means = result.means(metric)
        rival = means.drop(name).idxmax()
        claims[f"{name} is best by {common.TITLES[metric]}"] = (
            f"{means[name]:.3f}, against {means[rival]:.3f} for {rival}",
            means[name] >= means[rival],
        )

    rows = [
        (claim, measured, "yes" if holds else "no") for claim, (measured, holds) in claims.items()
    ]
    return pd.DataFrame(rows, columns=["Claim", "Measured", "Holds"]).set_index("Claim")


def save_ranks(result, options):
    """The paper's figure 1."""
    figure, axes = common.make_figure(2, 1, (10, 7), sharex=True)
    for ax, metric in zip(axes, ("gmean", "f1"), strict=True):
        common.only(result, PAPER_METHODS).plot_ranks(metric, ax=ax)
    common.save_figure(figure, "guo-ranks.png", options)


def main():
    parser = common.make_parser(__doc__, folds=10, repeats=5)
    options = common.add_run_options(parser).parse_args()
    suite = {name: thin(*dataset) for name, dataset in common.load_suite(options).items()}
    cv = common.make_splitter(options)
    result = common.run(baselines(), ours(), suite, cv, options)

    common.print_heading("Guo et al.", suite, cv)
    print("Positive rows are thinned to an imbalance degree under 0.25. LD has no penalty.")
    common.print_summary(result, ["accuracy", "recall", "gmean", "f1", "roc_auc"])
    common.print_table("The paper's claims", check_claims(result))
    measures = ("accuracy", "recall", "gmean", "f1")
    paper_pairs = [(name, metric) for name in PROPOSED for metric in measures]
    for test in ("paired", "corrected"):
        common.print_records(common.only(result, PAPER_METHODS), paper_pairs, test)
    default_pairs = [("linear_gmean", "gmean"), ("linear_f1", "f1")]
    common.print_records(
        result, [*default_pairs, ("linear_blend", "gmean"), ("linear_blend", "f1")]
    )
    for metric in ("gmean", "f1"):
        common.print_table(f"{common.TITLES[metric]} on each set", result.table(metric))

    save_ranks(result, options)
    common.save_critical_differences(result, "guo-critical-difference.png", options)


if __name__ == "__main__":
    main()
