"""`rareodds demo`: a study of simulated payments, whose true probabilities are known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._commands.demo.card_payments import simulate_card_payments
from rareodds._commands.demo.payments import Season, simulate_payments
from rareodds._commands.demo.policies import simulate_policies
from rareodds._commands.features import LearningOptions
from rareodds._commands.loading import Experiment
from rareodds._commands.reported import Reported
from rareodds._commands.studies import study_file
from rareodds._core.metrics.estimates import entropy
from rareodds._core.random_numbers import draw_seed
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.writing.output import write_table
from rareodds._support.progress import Observer
from rareodds._support.threads import in_parallel

#: The files that the demo leaves in its folder, besides the report.
PAYMENTS = "payments.csv"
SCORES = "scores.csv"
LATER = "april.csv"
CARD_PAYMENTS = "card_payments.csv"
TOMORROW = "tomorrow.csv"
POLICIES = "policies.csv"
MODEL = "model.rareodds"

# These are enough rows for sampling to save time, and few enough to wait for.
_ROWS = 400_000
# In April fraud has become commoner, which gives `monitor` and `recalibrate` something to find.
_APRIL = Season(first_day=90, days=30, odds_factor=2.5)
_APRIL_ROWS = 100_000
# The labels of April's last days have not arrived yet.
_PENDING_SHARE = 0.1
# A seed must be below this.
_SEED_LIMIT = 2**32


def run_demo(folder: Path, seed: int, observer: Observer, outputs: Sequence[Path] = ()) -> Reported:
    """Write the simulated tables, and study the payments like any other file."""
    observer.step(f"simulating {_ROWS:,} payments")
    payments, scores = simulate_payments(_ROWS, draw_seed(seed))
    tables = {PAYMENTS: payments, SCORES: scores, LATER: _simulate_april(seed)}
    tables[CARD_PAYMENTS], tables[TOMORROW] = simulate_card_payments(draw_seed(seed))
    tables[POLICIES] = simulate_policies(draw_seed(seed))
    in_parallel(lambda name: write_table(tables[name], folder / name), tables, len(tables))

    experiment = Experiment(
        DataFile(str(folder / PAYMENTS), observer=observer),
        Roles("is_fraud", group="customer_id"),
        LearningOptions(id="payment_id", seed=seed),
        outputs=outputs,
    )
    reported = study_file(experiment, by=["channel"], save=folder / MODEL)

    best_log_loss = entropy(scores["true_probability"].to_numpy()).mean()
    about = {
        "data": "simulated payments",
        "note": "These payments are simulated, so each one's true probability is known. Predicting "
        f"exactly that gives an expected log loss of {best_log_loss:.4f}; a test set strays from "
        "it by luck.",
    }
    return replace(reported, about=reported.about | about)


def _simulate_april(seed: int) -> pa.Table:
    """Return a later month's payments, whose ids go on from the earlier ones."""
    payments, _ = simulate_payments(_APRIL_ROWS, (seed + 1) % _SEED_LIMIT, _APRIL)
    positions = np.arange(_APRIL_ROWS)
    is_pending = positions >= (1 - _PENDING_SHARE) * _APRIL_ROWS
    columns = {name: payments[name] for name in payments.column_names}
    columns["payment_id"] = _ROWS + 1 + positions
    columns["is_fraud"] = pa.array(payments["is_fraud"].to_numpy(), mask=is_pending)
    return pa.table(columns)
