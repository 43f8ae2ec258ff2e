"""A study of simulated payments, whose true probabilities are known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._core.draws import draw_seed
from rareodds._core.metrics import entropy
from rareodds._core.progress import Observer
from rareodds._core.threads import in_parallel
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.writing import write_table
from rareodds._workflows.on_files.features import LearningOptions
from rareodds._workflows.on_files.loading import Experiment
from rareodds._workflows.on_files.reported import Reported
from rareodds._workflows.on_files.studies import study_file
from rareodds._workflows.payments import Season, simulate_payments

#: What the demo leaves in its folder, besides the report.
PAYMENTS, SCORES, LATER, MODEL = "payments.csv", "scores.csv", "april.csv", "model.rareodds"

# Enough for sampling to save time, and few enough to wait for.
_ROWS = 400_000
# In April fraud has become commoner. The labels of its last days are not in yet.
_APRIL, _APRIL_ROWS, _UNLABELLED = Season(start=90, days=30, odds=2.5), 100_000, 0.1


def run_demo(folder: Path, seed: int, observer: Observer, outputs: Sequence[Path] = ()) -> Reported:
    """Write the simulated tables, and study them as any other file."""
    observer.step(f"simulating {_ROWS:,} payments")
    payments, scores = simulate_payments(_ROWS, draw_seed(seed))
    tables = {PAYMENTS: payments, SCORES: scores, LATER: _april(seed)}
    in_parallel(lambda name: write_table(tables[name], folder / name), tables, len(tables))
    experiment = Experiment(
        DataFile(str(folder / PAYMENTS), observer=observer),
        Roles("is_fraud", group="customer_id"),
        LearningOptions(id="payment_id", seed=seed),
        outputs=outputs,
    )
    reported = study_file(experiment, by="channel", save=folder / MODEL)
    best = entropy(scores["true_probability"].to_numpy()).mean()
    about = {
        "data": "simulated payments",
        "note": "These payments are simulated, so each one's true probability is known. Predicting "
        f"exactly that gives an expected log loss of {best:.4f}; a test set strays from it by "
        "luck.",
    }
    return replace(reported, about=reported.about | about)


def _april(seed: int) -> pa.Table:
    payments, _ = simulate_payments(_APRIL_ROWS, (seed + 1) % 2**32, _APRIL)
    place = np.arange(_APRIL_ROWS)
    labels = pa.array(
        payments["is_fraud"].to_numpy(), mask=place >= (1 - _UNLABELLED) * _APRIL_ROWS
    )
    new = {"payment_id": _ROWS + 1 + place, "is_fraud": labels}
    return pa.table({name: new.get(name, payments[name]) for name in payments.column_names})
