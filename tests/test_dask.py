"""Dask collections, on the local scheduler and on a real cluster."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from rarefit import MetricLogisticRegression, OperatingPointDisplay, ValueDifferenceEncoder
from rarefit.metrics import FBeta
from tests import samples

X, y = samples.numbers(120_000)


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def assert_agree(lazy, plain, X):
    gaps = abs(lazy.predict_proba(X) - plain.predict_proba(X))
    assert gaps.mean() < (1e-5 if isinstance(plain, MetricLogisticRegression) else 0.01)


def test_uneven_empty_and_one_class_partitions(Classifier, client):
    order = np.argsort(y, kind="stable")
    weights = np.where(np.arange(len(y)) < 1000, 0, np.linspace(1, 9, len(y)))
    chunks = (1000, 0, 7, 70_000, 48_000, 993)
    lazy = da.from_array(X[order], (chunks, 2)), da.from_array(y[order], 50_000), weights
    model = Classifier().fit(*lazy)
    assert_agree(model, Classifier().fit(X[order], y[order], weights), X[:5000])
    called = model.predict(lazy[0])
    assert called.chunks == (chunks,)
    assert_array_equal(called.compute(), model.predict(X[order]))


@pytest.mark.parametrize("on_a_cluster", [False, True])
def test_parquet_with_categories_that_differ(Classifier, on_a_cluster, request, tmp_path):
    if on_a_cluster:
        request.getfixturevalue("client")
    frame, y = samples.customers(6000)
    frame = frame.assign(label=np.array(["stay", "churn"])[y]).sort_values("plan", kind="stable")
    for number, (a, b) in enumerate([(0, 1500), (1500, 1500), (1500, 5000), (5000, 6000)]):
        part = (
            frame[a:b].astype({"plan": "category"})
            if b > a
            else frame.astype({"plan": "category"})[:0]
        )
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    lazy, features = dd.read_parquet(tmp_path), frame.drop(columns="label")
    model = Classifier("f1").fit(lazy.drop(columns="label"), lazy["label"])
    assert_agree(model, Classifier("f1").fit(features, frame["label"]), features)
    odds = model.predict_proba(lazy.drop(columns="label"))
    assert odds.numblocks == (lazy.npartitions, 1)
    assert_allclose(odds.compute(), model.predict_proba(features))


def test_groups_a_splitter_and_three_classes(Classifier):
    X, y = samples.three_classes()
    groups, lazy = np.arange(900) // 3, dd.from_pandas(pd.DataFrame(X), npartitions=40)
    model = Classifier(cv=TimeSeriesSplit(2)).fit(lazy, y, groups=da.from_array(groups, 100))
    assert_agree(model, Classifier(cv=TimeSeriesSplit(2)).fit(X, y, groups=groups), X)


def test_the_encoder():
    frame, y = samples.customers()
    lazy = dd.from_pandas(frame, npartitions=20)
    found = ValueDifferenceEncoder().fit(lazy, y).transform(lazy).compute()
    assert_allclose(found, ValueDifferenceEncoder().fit_transform(frame, y), atol=1e-12)


def test_a_fit_reads_the_data_at_most_ten_times_and_predict_is_lazy():
    reads = []

    def read(number):
        reads.append(number)
        return pd.DataFrame(X[number::4]).add_prefix("x").assign(label=y[number::4])

    frame = dd.from_map(read, range(4), meta=read(0)[:0])
    reads.clear()
    model = MetricLogisticRegression("f1").fit(frame.drop(columns="label"), frame["label"])
    assert 0 < reads.count(1) <= 10
    reads.clear()
    model.predict(frame.drop(columns="label"))
    assert not reads
    model.score(frame.drop(columns="label"), frame["label"])
    assert sorted(reads) == [0, 1, 2, 3]


def die_on_second_read(block, folder):
    count = len(os.listdir(folder))
    (folder / str(count)).touch()
    if count == 1:
        psutil.Process().kill()
    return block


def test_a_killed_worker_leaves_the_model_the_same(Classifier, client, tmp_path):
    lazy, labels = da.from_array(X, (30_000, -1)), da.from_array(y, 30_000)
    expected = Classifier().fit(lazy, labels)
    block = dask.delayed(die_on_second_read)(X[:30_000], tmp_path)
    fatal = da.concatenate([da.from_delayed(block, (30_000, 5), float), lazy[30_000:]])
    found = Classifier().fit(fatal, labels)
    assert len(os.listdir(tmp_path)) > 2
    assert_array_equal(found.predict_proba(X[:999]), expected.predict_proba(X[:999]))


def test_a_failed_fit_raises_the_cause(Classifier, client):
    bad = X.copy()
    bad[-1, 3] = np.inf
    model = Classifier()
    with pytest.raises(ValueError, match="Column 3 contains infinity"):
        model.fit(da.from_array(bad, (50_000, -1)), y)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(da.from_array(X, (50_000, -1)), y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)


COLUMNS = [f"x{number}" for number in range(5)]
TABLE = pd.DataFrame(X[:8000], columns=COLUMNS).assign(
    label=y[:8000], key=np.arange(8000) * 7 % 100, weight=np.exp(X[:8000, 1])
)
KEYS = pd.DataFrame({"key": range(100), "extra": 1})
REORDERINGS = {
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 4), on="key", broadcast=False),
    "broadcast": lambda frame: frame.merge(dd.from_pandas(KEYS, 2), on="key", broadcast=True),
    "shuffle": lambda frame: frame.shuffle("key"),
    "tasks": lambda frame: frame.shuffle("key", shuffle_method="tasks"),
    "empty partitions": lambda frame: frame.shuffle("label"),
    "set_index": lambda frame: frame.set_index("key", drop=False),
    "sort_values": lambda frame: frame.sort_values("key"),
}


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")


@pytest.fixture(params=REORDERINGS)
def reordered(request, scheduler):
    return REORDERINGS[request.param](dd.from_pandas(TABLE, npartitions=4))


@pytest.fixture(scope="module")
def plain():
    return MetricLogisticRegression("f1").fit(TABLE[COLUMNS], TABLE.label)


def test_reordered_rows_are_scored_with_their_own_labels(reordered, plain):
    features, labels, weights = reordered[COLUMNS], reordered.label, reordered.weight
    in_memory = TABLE[COLUMNS], TABLE.label, TABLE.weight
    expected = pytest.approx(plain.score(*in_memory))
    assert plain.score(features, labels.repartition(npartitions=3), weights) == expected
    assert FBeta().score(labels, plain.predict(features), sample_weight=weights) == expected
    other = LogisticRegression().fit(*in_memory)
    assert FBeta()(other, features, labels, weights) == pytest.approx(FBeta()(other, *in_memory))
    found = reordered.assign(alert=plain.predict(features))[["label", "alert", "weight"]].compute()
    assert FBeta().score(found.label, found.alert, sample_weight=found.weight) == expected


def test_reordered_rows_are_fitted_with_their_own_labels_or_refused(reordered, plain):
    model, features = MetricLogisticRegression("f1"), reordered[COLUMNS]
    computed = reordered.label.compute()
    for apart in (computed, reordered.label.values, dd.from_pandas(computed, 4, sort=False)):
        for method in (model.fit, plain.score):
            with pytest.raises(ValueError, match="X and y cannot be paired"):
                method(features, apart)
    with pytest.raises(ValueError, match="X and sample_weight cannot be paired"):
        model.fit(features, reordered.label, TABLE.weight)
    with pytest.raises(ValueError, match="X and y cannot be paired"):
        model.fit(features.compute(), reordered.label)
    kept = reordered.persist()
    for arguments in (
        (features, reordered.label.repartition(npartitions=3)),
        (kept[COLUMNS], kept.label.compute()),
    ):
        assert_allclose(model.fit(*arguments).coef_, plain.coef_, atol=0.3)


def test_a_splitter_cannot_place_the_groups_of_reordered_rows():
    frame = dd.from_pandas(TABLE, npartitions=4).shuffle("key")
    with pytest.raises(ValueError, match="fixed order"):
        MetricLogisticRegression(cv=GroupKFold(2)).fit(frame[COLUMNS], frame.label, None, frame.key)


def test_the_picture_of_reordered_rows(plain):
    frame = dd.from_pandas(TABLE, npartitions=4).shuffle("key")
    found, expected = (
        OperatingPointDisplay.from_estimator(plain, rows[COLUMNS], rows.label)
        for rows in (frame, TABLE)
    )
    assert found.counts == expected.counts
    assert_allclose(found.precision, expected.precision)


@pytest.mark.parametrize("chunks", [(1, 0, 4999, 3000), (0, 8000, 0), (1000,) * 8])
def test_labels_cut_in_other_places(chunks, plain):
    labels = da.from_array(TABLE.label.to_numpy(), (chunks,))
    features = dd.from_pandas(TABLE[COLUMNS], npartitions=4)
    assert_agree(MetricLogisticRegression("f1").fit(features, labels), plain, TABLE[COLUMNS])


@pytest.fixture(params=[COLUMNS[:2], COLUMNS], ids=["two columns", "five columns"])
def eight_files(request, tmp_path):
    """Some of the columns, so that Dask would merge the reads."""
    dd.from_pandas(TABLE, npartitions=8).to_parquet(tmp_path, write_index=False)
    return dd.read_parquet(tmp_path, columns=request.param)


def test_some_columns_of_many_files(eight_files):
    features, labels = TABLE[eight_files.columns], np.array(["stay", "churn"])[TABLE.label]
    model = MetricLogisticRegression().fit(eight_files, labels)
    assert_agree(model, MetricLogisticRegression().fit(features, labels), features)
    assert model.score(eight_files, labels) == model.score(features, labels)
    found = eight_files.assign(
        alert=model.predict(eight_files), margin=model.decision_function(eight_files)
    ).compute()
    assert_array_equal(found.alert, model.predict(features))
    assert_allclose(found.margin, model.decision_function(features))
    assert model.predict_proba(eight_files).numblocks == (8, 1)


@pytest.mark.skipif(
    dask.__version__ < "2026",
    reason="older Dask cannot assign an array to a frame whose reads it merges",
)
def test_a_probability_as_a_column_of_many_files(eight_files):
    features = TABLE[eight_files.columns]
    model = MetricLogisticRegression().fit(features, TABLE.label)
    found = eight_files.assign(chance=model.predict_proba(eight_files)[:, 1]).compute()
    assert_allclose(found.chance, model.predict_proba(features)[:, 1])


@pytest.mark.parametrize(
    ("weight", "message"), [("w", "not its name"), (-1, "negative"), (0, "zero")]
)
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array], ids=["numpy", "dask"])
def test_one_weight_for_all_rows_is_checked(wrap, weight, message):
    rows, labels = samples.numbers()
    with pytest.raises(ValueError, match=message):
        MetricLogisticRegression().fit(wrap(rows), labels, sample_weight=weight)
