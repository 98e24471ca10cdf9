"""Each warning is given once, and points at the line that called us."""

import pytest
from sklearn.pipeline import make_pipeline

from rarefit import MetricLogisticRegression
from tests import samples

X, y = samples.customers()
NUMBERS = X[["spend", "age"]]


@pytest.mark.parametrize("method", ["predict", "contributions", "reasons", "score", "recalibrated"])
@pytest.mark.parametrize(
    ("training", "later", "message"),
    [(X, X.assign(plan="new"), "did not see"), (NUMBERS, NUMBERS.to_numpy(), "feature names")],
    ids=["categories", "names"],
)
def test_a_warning_about_new_rows(method, training, later, message):
    model = MetricLogisticRegression().fit(training, y)
    arguments = (later, y) if method in ("score", "recalibrated") else (later,)
    with pytest.warns(UserWarning, match=message) as caught:
        getattr(model, method)(*arguments)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline], ids=["bare", "pipeline"])
def test_the_warnings_of_fit(wrap):
    respelt = X.assign(plan=X.plan.where(X.active, X.plan.str.upper()))
    with pytest.warns(UserWarning, match="differ only in case|taken as positive") as caught:
        wrap(MetricLogisticRegression("f1")).fit(respelt, 1 - y)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_taking_the_rare_zero_is_the_same_as_naming_it(Classifier):
    weights = X["spend"] / 50
    with pytest.warns(UserWarning, match="taken as positive"):
        taken = Classifier("f1").fit(X, 1 - y, weights)
    named = Classifier("f1", pos_label=0).fit(X, 1 - y, weights)
    assert (taken.pos_label_, taken.threshold_) == (0, named.threshold_)
    assert (taken.predict_proba(X) == named.predict_proba(X)).all()
