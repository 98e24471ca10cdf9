"""Saved models."""

import json
import os
import stat
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit

import rarefit
from rarefit import MetricLogisticRegression, papers
from rarefit._decision.decision import Decision
from rarefit._storage import archive, format_1, values
from rarefit.metrics import Blend, Cost, GMean, RecallAtFPR
from tests import samples

RELEASED = Path(__file__).parent / "saved"
X, y = samples.customers(300)
LABELS = np.array(["stay", "churn"], object)[y]


def round_trip(model, folder):
    model.save(folder / "model.rarefit")
    return rarefit.load(str(folder / "model.rarefit"))


def assert_same(copy, model, X):
    assert repr(copy) == repr(model)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X), strict=True)
    assert_array_equal(copy.predict(X), model.predict(X), strict=True)
    assert_array_equal(copy.threshold_, model.threshold_, strict=True)
    assert_array_equal(copy.feature_importances_, model.feature_importances_)
    assert_equal(*({k: v for k, v in vars(m).items() if k.endswith("_")} for m in (copy, model)))


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": Blend("gmean", "mcc", weights=[1, 2]), "cv": TimeSeriesSplit(2, gap=1)},
        {"metric": RecallAtFPR(0.1, on_infeasible="closest"), "categorical_features": ["age"]},
        {
            "metric": Cost(fp=1, fn=5),
            "cv": RepeatedStratifiedKFold(n_splits=2, n_repeats=1),
        },
    ],
)
def test_everything_is_kept(Classifier, parameters, tmp_path):
    model = Classifier(**parameters).fit(X, LABELS)
    model.threshold_ = 0.123
    copy = round_trip(model, tmp_path)
    assert_same(copy, model, X)
    pd.testing.assert_frame_equal(copy.estimate(), model.estimate())


@pytest.mark.parametrize("model", [papers.ld_gm(), papers.ld_fm(), papers.n_hypergraph(0.05)])
def test_published_models(model, tmp_path):
    assert_same(round_trip(model.fit(X, y == 1), tmp_path), model, X)


@pytest.mark.parametrize("kind", [np.float32, sparse.csr_array])
def test_three_classes(Classifier, kind, tmp_path):
    X, y = samples.three_classes()
    model = Classifier().fit(kind(X), np.array(["é", "b", "c"])[y])
    assert_same(round_trip(model, tmp_path), model, kind(X))


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.rarefit")), ids=lambda path: path.stem)
def test_files_of_released_formats_open_whole(path):
    model, expected = rarefit.load(path), json.loads(path.with_suffix(".json").read_text())
    rows = pd.DataFrame(expected["rows"])
    assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-5)
    assert model.predict(rows).tolist() == expected["labels"]
    table = model.edges_ if hasattr(model, "edges_") else model.coef_table()
    assert json.loads(table.head().to_json()).items() >= expected["table"].items()


def test_a_hypergraph_of_format_1_is_never_rounded(tmp_path):
    model = round_trip(rarefit.load(RELEASED / "hypergraph-1.rarefit"), tmp_path)
    assert not model._fitted.model.may_round


def test_there_is_a_file_of_each_kind_in_this_format():
    kinds = {path.stem for path in RELEASED.glob(f"*-{archive.FORMAT}.rarefit")}
    assert len(kinds) == 4


def test_any_damage_is_an_error(Classifier, tmp_path):
    path = tmp_path / "model"
    Classifier().fit(X, y).save(path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(whole), size=150), *range(len(whole) - 40, len(whole))]:
        flipped = bytes([whole[place] ^ 1 << rng.integers(8)])
        for damaged in (whole[:place], whole[:place] + flipped + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                rarefit.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"GMean"', '"os.system"'),
        ('"MetricLogisticRegression"', '"os.system"'),
        ('"<f8"', '"O"'),
        ('"n_columns": 5', '"n_columns": 99999999999'),
    ],
)
def test_a_file_cannot_name_code_or_claim_memory(old, new, tmp_path, monkeypatch):
    dumps = json.dumps
    monkeypatch.setattr(json, "dumps", lambda *args, **kw: dumps(*args, **kw).replace(old, new))
    MetricLogisticRegression(GMean()).fit(X, y).save(tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        rarefit.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["linear", "hypergraph"])
def test_format_1_keeps_its_estimate_until_the_threshold_moves(name, tmp_path):
    expected = json.loads((RELEASED / "estimates-1.json").read_text())[name]
    model = round_trip(rarefit.load(RELEASED / f"{name}-1.rarefit"), tmp_path)
    assert_allclose(model.estimate()["estimate"][:4], expected["estimate"])
    assert_allclose(
        model.estimate()[["low", "high"]][:4].T, [expected["low"], expected["high"]], atol=0.02
    )
    model.threshold_ = 0.9
    with pytest.raises(ValueError, match="no held-out scores"):
        model.estimate()


@pytest.mark.parametrize("threshold", [[0.2, 0.3, 0.5], (2, 3, 5), np.array([2.0, 3, 5])])
def test_format_1_keeps_thresholds_that_were_set_by_hand(threshold):
    with zipfile.ZipFile(RELEASED / "linear-1.rarefit") as file:
        buffers = [file.read(name) for name in file.namelist()[1:]]
        content = values.decode(json.loads(file.read("model.json"))["content"], buffers)
    decision = Decision.from_record(
        format_1.migrate(content | {"threshold": threshold})["decision"]
    )
    assert_allclose(np.diff(decision.cuts), np.diff(np.log([2, 3, 5])))


def keys_of(record):
    for key, value in record.items():
        yield key
        if isinstance(value, dict) and key != "parameters":
            yield from keys_of(value)


def test_the_manual_names_every_key_of_the_format():
    page = (Path(__file__).parents[1] / "docs" / "format.md").read_text("utf-8")
    records = [archive.read(path.read_bytes()) for path in RELEASED.glob("*.rarefit")]
    records += [rarefit.load(path)._fitted.to_record() for path in RELEASED.glob("*.rarefit")]
    assert {key for record in records for key in keys_of(record) if f"`{key}`" not in page} == set()


def test_a_file_does_not_grow_with_the_rows(tmp_path):
    MetricLogisticRegression(cv=5).fit(*samples.numbers(200_000)).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 60_000


def test_a_newer_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as file:
        file.writestr("model.json", json.dumps({"format_version": archive.FORMAT + 1}))
    with pytest.raises(ValueError, match="newer rarefit"):
        rarefit.load(tmp_path / "model")


@pytest.mark.parametrize("mode", [0o600, 0o400], ids=oct)
def test_a_failed_write_leaves_the_old_file(mode, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    path.write_text("old")
    path.chmod(mode)
    monkeypatch.setattr(archive.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        MetricLogisticRegression().fit(X, y).save(path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def mode_of(file):
    return stat.S_IMODE(os.stat(file).st_mode)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400], ids=oct)
def test_a_replaced_file_keeps_its_mode_throughout(mode, tmp_path, monkeypatch):
    def open_and_note(*args, **kwargs):
        descriptor = os_open(*args, **kwargs)
        modes.append(mode_of(descriptor))
        return descriptor

    path, model, modes, os_open = (
        tmp_path / "model",
        MetricLogisticRegression().fit(X, y),
        [],
        os.open,
    )
    model.save(path)
    (tmp_path / "usual").touch()
    assert mode_of(path) == mode_of(tmp_path / "usual")
    path.chmod(mode)
    os.utime(path, (0, 0))
    monkeypatch.setattr(os, "open", open_and_note)
    model.save(path)
    assert modes == [0o600]
    assert mode_of(path) == mode
    assert path.stat().st_mtime > 0


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root, to chown")
def test_a_replaced_file_keeps_its_group_or_shuts_the_new_one_out(tmp_path, monkeypatch):
    def refuse(*args):
        raise PermissionError

    path, model = tmp_path / "model", MetricLogisticRegression().fit(X, y)
    path.touch()
    path.chmod(0o640)
    os.chown(path, 1234, 5678)
    model.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, mode_of(path)) == (1234, 5678, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    model.save(path)
    assert mode_of(path) == 0o600


def test_what_cannot_be_saved(tmp_path):
    class Mine(GMean):
        pass

    with pytest.raises(NotFittedError):
        MetricLogisticRegression().save(tmp_path / "model")
    with pytest.raises(TypeError, match="pickle"):
        MetricLogisticRegression(Mine()).fit(X, y).save(tmp_path / "model")
    model = MetricLogisticRegression(random_state=np.random.RandomState(0)).fit(X, y)
    with pytest.warns(UserWarning, match="random_state"):
        assert round_trip(model, tmp_path).random_state is None
