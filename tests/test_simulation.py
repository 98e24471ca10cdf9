"""A small grid of the simulation, whose truth is known; benchmarks/simulation has all of it."""

import pytest

from benchmarks.simulation import checks

GRID = {
    "tiny, 1:3": ["f1", "recall"],
    "few positives": ["mcc", "precision"],
    "ties": ["cost", "fpr"],
    "gaps": ["alerts"],
    "copies": ["gmean"],
    "groups": ["recall"],
    "uneven weights": ["f1"],
    "tiny class": ["f1"],
    "wide noise": ["mcc"],
    "copied noise": ["gmean"],
}


@pytest.mark.parametrize("estimator", checks.ESTIMATORS)
def test_no_promise_falls_significantly_short(estimator):
    trials = [
        t for name, metrics in GRID.items() for t in checks.grid([name], [estimator], metrics, 8)
    ]
    records = [checks.trial(*arguments) for arguments in trials]
    assert checks.shortfalls(records).to_dict("records") == []


@pytest.mark.parametrize(
    ("check", "values"),
    [
        ("recall", [1, 0, 0, 0] * 2),
        ("held", [0] * 7 + [1]),
        ("probability", [1.3, 1.4] * 4),
        ("probability", [0.6, 0.7] * 4),
        ("skill", [0.6, 0.62] * 4),
    ],
)
def test_a_broken_promise_is_found(check, values):
    records = [{"table": "t", "estimator": "e", "metric": "m", check: value} for value in values]
    assert set(checks.shortfalls(records)["check"]) == {check}
