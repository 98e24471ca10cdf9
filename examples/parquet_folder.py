"""From a folder of Parquet files to a fitted model, on a Dask cluster."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client

from rarefit import MetricLogisticRegression

FLIGHTS = (
    Path(__file__).resolve().parent.parent / "benchmarks" / "data" / "large" / "flights.parquet"
)


def main():
    cluster = Client(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as folder, cluster:
        for month, rows in pd.read_parquet(FLIGHTS).groupby("month"):
            rows.to_parquet(Path(folder, f"{month:02.0f}.parquet"), index=False)
        files = sorted(Path(folder).iterdir())
        past, future = dd.read_parquet(files[:9]), dd.read_parquet(files[9:])

        model = MetricLogisticRegression("f1").fit(past.drop(columns="target"), past["target"])

        alerts = model.predict(future.drop(columns="target"))  # lazy: one partition per file
        print(f"{alerts.sum().compute():,} late arrivals predicted from {alerts.npartitions} files")
        print(f"F1 on them: {model.score(future.drop(columns='target'), future['target']):.3f}")


if __name__ == "__main__":  # the workers import this file
    main()
