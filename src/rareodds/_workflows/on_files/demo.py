"""A study of simulated payments, whose true probabilities are known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from rareodds._workflows.payments import simulate_payments

#: The tables that the demo leaves in its folder.
PAYMENTS, SCORES = "payments.csv", "scores.csv"

# Enough for sampling to save time, and few enough to wait for.
_ROWS = 400_000


def run_demo(folder: Path, seed: int, observer: Observer, outputs: Sequence[Path] = ()) -> Reported:
    """Write the simulated tables, and study them as any other file."""
    observer.step(f"simulating {_ROWS:,} payments")
    payments, scores = simulate_payments(_ROWS, draw_seed(seed))
    tables = {PAYMENTS: payments, SCORES: scores}
    in_parallel(lambda name: write_table(tables[name], folder / name), tables, len(tables))
    experiment = Experiment(
        DataFile(str(folder / PAYMENTS), observer=observer),
        Roles("is_fraud", group="customer_id"),
        LearningOptions(id="payment_id", seed=seed),
        outputs=outputs,
    )
    reported = study_file(experiment, by="channel")
    best = entropy(scores["true_probability"].to_numpy()).mean()
    about = {
        "data": "simulated payments",
        "note": "These payments are simulated, so each one's true probability is known. Predicting "
        f"exactly that gives an expected log loss of {best:.4f}; a test set strays from it by "
        "luck.",
    }
    return replace(reported, about=reported.about | about)
