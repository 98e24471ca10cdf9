import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from rarefit import BoostedHypergraphClassifier, HypergraphClassifier, MetricLogisticRegression
from rarefit._kernels import isa

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=isa.available())
def instruction_set(request):
    before = isa.current()
    isa.use(request.param)
    yield request.param
    isa.use(before)


@pytest.fixture(
    params=[MetricLogisticRegression, HypergraphClassifier, BoostedHypergraphClassifier],
    ids=["linear", "graph", "boosted"],
)
def Classifier(request):
    return request.param
