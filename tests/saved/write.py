"""Write a model of each kind in today's format, with what it must give in every later release."""

import json
from pathlib import Path

import numpy as np

from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    MetricLogisticRegression,
    papers,
)
from rarefit._storage.archive import FORMAT
from rarefit.metrics import Blend, RecallAtFPR
from tests import samples

X, y = samples.customers(120)
X.loc[::15, "spend"] = 9999
rows = samples.customers(12, seed=1)[0]
models = {
    "linear": MetricLogisticRegression(Blend("gmean", "f1")),
    "hypergraph": HypergraphClassifier(RecallAtFPR(0.1)),
    "boosted": BoostedHypergraphClassifier("f1", monotonic_cst={"spend": 1}, cv=3),
    "published-hypergraph": papers.n_hypergraph(0.1, max_edges=100),
}
for name, model in models.items():
    path = Path(__file__).with_name(f"{name}-{FORMAT}.rarefit")
    if not path.exists():
        model.fit(X, np.array(["stay", "churn"])[y]).save(path)
        table = model.coef_table() if name == "linear" else model.edges_
        expected = {
            "rows": rows.to_dict("list"),
            "probabilities": model.predict_proba(rows).tolist(),
            "labels": model.predict(rows).tolist(),
            "table": json.loads(table.head().to_json()),
        }
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
