"""Sparse matrices, memory maps and Dask. The files take 13 GB of temporary space."""

import multiprocessing
import re
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, wait

from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import Line, best_time, fit_race, race, synthetic
from rarefit import BoostedHypergraphClassifier, HypergraphClassifier, MetricLogisticRegression
from rarefit.metrics import gmean_score

ESTIMATORS = {
    "linear": MetricLogisticRegression,
    "hypergraph": HypergraphClassifier,
    "boosted": BoostedHypergraphClassifier,
}


def cluster(memory_limit):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    client = Client(n_workers=2, memory_limit=memory_limit, **options)
    client.run(lambda: __import__("rarefit").__name__)  # so that no fit pays for the import
    return client


def sparse(rows):
    split = synthetic(rows(10**6), rows(100_000), make=datasets.clicks)
    models = peers.balanced("lbfgs", "liblinear") | {"glum": peers.Glum("lbfgs")}
    work = "Fixed C, CSR {:,} × {:,}".format(*split[0].shape)
    yield fit_race(work, MetricLogisticRegression(C=1), models, split, 2)


def fit_from_files(name, folder):
    """In a fresh process: seconds for a tenth of the rows and for all, and its own peak memory."""
    X, y = (np.load(Path(folder, file), mmap_mode="r") for file in ("X.npy", "y.npy"))
    X.max()  # pages the file in, or the first fit would time the disk
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.005):
            sizes.append(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    (watcher := threading.Thread(target=watch)).start()
    times = [
        best_time(partial(ESTIMATORS[name]().fit, X[:n], y[:n])) for n in (len(y) // 10, len(y))
    ]
    done.set()
    watcher.join()
    return *times, 1024 * max(map(int, sizes))


def files(rows):
    X, y = datasets.correlated(rows(50_000_000), 32, "float32")
    size = f"{len(y):,} × 32"
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        for start in range(0, len(y), 10**6):
            part = (
                pd.DataFrame(X[start : start + 10**6])
                .add_prefix("x")
                .assign(y=y[start : start + 10**6])
            )
            part.to_parquet(Path(folder, f"{start:09}.parquet"), use_dictionary=False)
        del X, y
        for name in ESTIMATORS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                tenth, whole, peak = pool.submit(fit_from_files, name, folder).result()
            yield Line(f"Memory map, {size}, {name}", whole, "a tenth of the rows", tenth, 1 / 12)
            yield Line(f"Memory map, {size}, {name}: RssAnon", peak, "the limit", 1e9, 1, unit="B")
        with cluster("2GB"):
            frame = dd.read_parquet(f"{folder}/*.parquet")
            read = {"one read": frame.map_partitions(lambda part: part.sum()).compute}
            for name, Estimator in ESTIMATORS.items():
                fit = partial(Estimator().fit, frame.drop(columns="y"), frame["y"])
                yield race(f"Parquet, {size}, {name}, two 2 GB workers", fit, read, 1 / 10)


def dask(rows):
    from dask_ml.linear_model import LogisticRegression

    X, new, y, truth = synthetic(rows(20_000_000), 32, "float32")
    work, ours = f"Dask, {len(y):,} × 32 persisted", MetricLogisticRegression()
    in_memory = best_time(partial(ours.fit, X, y))

    def score(model):
        chances = np.asarray(model.predict_proba(new))[:, 1]
        return gmean_score(truth, chances > getattr(model, "threshold_", y.mean()))

    with cluster(None) as client:
        lazy = [persisted(client, values, 8) for values in (X, y)]
        solvers = {
            f"dask-ml {solver}": partial(LogisticRegression(solver=solver).fit, *lazy)
            for solver in ("newton",)  # its lbfgs is slower on this data
        }
        line = race(work, partial(ours.fit, *lazy), solvers, 5, score)
    yield line
    yield Line(work, line.ours, "ours in memory", in_memory, 1 / 2)


def persisted(client, values, n_parts):
    workers = list(client.nthreads())
    pieces = [
        da.from_delayed(
            client.scatter(part, workers=workers[k % 2], hash=False), part.shape, part.dtype
        )
        for k, part in enumerate(np.array_split(values, n_parts))
    ]
    wait(array := da.concatenate(pieces).persist())
    return array


SECTIONS = {f"large-{section.__name__}": section for section in (sparse, files, dask)}
