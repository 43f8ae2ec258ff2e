"""The manual's page on MLflow, run against a real store in a temporary folder."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rareodds as ro

from helpers import ROOT, need, run, simulate_policies

# As `blank_figures` does for the report. The figures that are logged by themselves are still drawn.
BEFOREHAND = """
import rareodds._report.pages
rareodds._report.pages.as_svg = lambda *_, **__: "<svg></svg>"
"""
# This follows the page's examples. It reads back what they stored, and tries other models.
AFTERWARDS = """
import json
from mlflow.pyfunc import scoring_server

scored.to_parquet("scored.parquet")
mlflow.artifacts.download_artifacts(run_id=logged.run_id, dst_path="stored")
stored = mlflow.get_run(logged.run_id).data
Path("stored/run.json").write_text(json.dumps(stored.params | stored.metrics))

# As `mlflow models serve` answers a request, in which dates are text.
records = pd.read_csv("rareodds-demo/april.csv").to_json(orient="records")
request = {"dataframe_records": json.loads(records)}
answer = scoring_server.invocations(json.dumps(request), "application/json", scorer, None)
Path("served.json").write_text(answer.response)

for name in ("costs", "counts"):
    mlflow.pyfunc.save_model(
        name, python_model="scorer.py", artifacts={"model": f"{name}.rareodds"}, pip_requirements=[]
    )
    rows = pd.read_parquet("policies.parquet")
    mlflow.pyfunc.load_model(name).predict(rows).to_parquet(f"{name}.parquet")
"""


def run_page():
    """Run the examples in a process of their own, since MLflow keeps global state."""
    page = (ROOT / "docs" / "mlflow.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    Path("page.py").write_text("\n".join([BEFOREHAND, *examples, AFTERWARDS]), encoding="utf-8")
    # No setting of the developer's may send the run to another store.
    environment = {key: text for key, text in os.environ.items() if not key.startswith("MLFLOW_")}
    environment |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    ran = subprocess.run(
        [sys.executable, "page.py"], env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr


def test_a_model_from_mlflow_gives_the_probabilities_and_flags_of_predict(payments):
    for package in ("mlflow", "sqlalchemy", "alembic"):
        need(importlib.util.find_spec(package), f"{package} is not installed")
    model, later = "rareodds-demo/model.rareodds", "rareodds-demo/april.csv"
    roles = ("--target", "is_fraud", "--id", "payment_id", "--drop", "customer_id")
    settings = ("--param", "n_estimators=20", "--min-recall", 0.6)
    run("fit", payments / "payments.csv", *roles, *settings, "--out", model)
    pd.read_csv(payments / "payments.csv", nrows=1000).to_csv(later, index=False)
    run("predict", model, later, "--out", "expected.parquet")

    # The event of this model is its first class, and each row has a threshold of its own.
    policies, claims, _ = simulate_policies(3000, 0, level=3)
    policies["loss"] = np.linspace(1, 30, len(policies))
    by_costs = ro.DownsampledClassifier(
        ro.Logistic(), threshold=ro.Costs(1, "loss"), pos_label="claim", random_state=0
    ).fit(policies, np.where(claims > 0, "claim", "none"))
    tariff = ro.Poisson().fit(policies, claims, exposure="years")
    ro.save(by_costs, "costs.rareodds")
    ro.save(tariff, "counts.rareodds")
    policies.to_parquet("policies.parquet")

    run_page()

    expected = pd.read_parquet("expected.parquet")
    served = pd.DataFrame(json.loads(Path("served.json").read_text())["predictions"])
    for scored in (pd.read_parquet("scored.parquet"), served):
        np.testing.assert_allclose(scored["probability"], expected["probability"], rtol=1e-9)
        np.testing.assert_array_equal(scored["flagged"], expected["flagged"])
    # A threshold of 0.5 would not have flagged these.
    assert (expected["flagged"] & (expected["probability"] < 0.5)).any()

    scored, p = pd.read_parquet("costs.parquet"), by_costs.predict_proba(policies)[:, 0]
    np.testing.assert_allclose(scored["probability"], p)
    np.testing.assert_array_equal(scored["flagged"], p * policies["loss"] >= 1 - p)
    np.testing.assert_allclose(pd.read_parquet("counts.parquet")["rate"], tariff.predict(policies))

    stored = json.loads(Path("stored/run.json").read_text())
    summary = json.loads(Path("stored/summary.json").read_text(encoding="utf-8"))
    assert float(stored["threshold"]) == ro.load(model).threshold_
    assert stored["average_precision"] == summary["evaluation"]["average_precision"]
    assert Path("stored/report.html").read_bytes() == Path("report.html").read_bytes()
    figures = Path("stored/figures").iterdir()
    assert [figure.read_bytes()[1:4] for figure in figures] == [b"PNG", b"PNG"]
