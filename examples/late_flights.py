"""From a raw table to a served row: which flights will arrive over an hour late?"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import rarefit
from rarefit.metrics import RecallAtAlertRate

DATA = Path(__file__).resolve().parent.parent / "benchmarks" / "data"
OUTPUT = Path("example-output")
OUTPUT.mkdir(exist_ok=True)

# A raw table, with numbers and categories. Train up to September, and test on later months.
X = pd.read_parquet(DATA / "large" / "flights.parquet")
y = X.pop("target").map({True: "late", False: "on time"})
past, october, november = X["month"] <= 9, X["month"] == 10, X["month"] == 11

model = rarefit.BoostedHypergraphClassifier("f1").fit(X[past], y[past])
print(f"Fitted on {past.sum():,} flights. On others like them, expect:")
print(model.estimate().round(3).to_string(index=False))
rarefit.EffectDisplay.from_estimator(model, X[past]).figure_.savefig(OUTPUT / "effects.png")

# The team can review 5% of flights. Choose the threshold for that, without a refit.
alerts = model.with_metric(RecallAtAlertRate(0.05))
rarefit.OperatingPointDisplay.from_estimator(alerts).figure_.savefig(OUTPUT / "operating-point.png")

raised = X[october][alerts.predict(X[october]) == "late"]
print(f"\nOctober has {len(raised):,} alerts. The reasons for the first:")
print(alerts.reasons(raised.head(1)).round(2).to_string(index=False))

# Autumn has fewer delays than summer, so the model alerts on far fewer than 5% of flights.
# Recalibrating on October's labels moves the threshold.
renewed = alerts.recalibrated(X[october], y[october])
print()
for name, each in (("As fitted", alerts), ("Recalibrated on October", renewed)):
    is_alert = each.predict(X[november]) == "late"
    caught = is_alert[y[november] == "late"].mean()
    print(f"{name}: November has {is_alert.mean():.1%} alerts, with a recall of {caught:.0%}.")

# Another process needs only the file, and a row as JSON.
renewed.save(OUTPUT / "late-flights.rarefit")
SERVER = """
import json, sys, rarefit
model, row = rarefit.load(sys.argv[1]), json.load(sys.stdin)
print(json.dumps({"answer": model.predict(row)[0], "chance": model.predict_proba(row)[0, 0]}))
"""
command = [sys.executable, "-c", SERVER, OUTPUT / "late-flights.rarefit"]
reply = json.loads(subprocess.check_output(command, input=raised.iloc[0].to_json(), text=True))
print(f"\nServed from {OUTPUT}/, the first alert is {reply['answer']} ({reply['chance']:.0%}).")
