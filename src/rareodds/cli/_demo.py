"""``rareodds demo``."""

from pathlib import Path

from rareodds._core.metrics import entropy
from rareodds._files.writing import write_table
from rareodds._models.base import draw_seed
from rareodds._workflows.payments import simulate_payments
from rareodds.cli._console import note, say
from rareodds.cli._flags import Deciding, Learning, Outcome, Reading, Testing
from rareodds.cli._loading import Request
from rareodds.cli._studies import run_study

_ROWS = 400_000


def run(out: Path, seed: int, as_json: bool) -> None:
    """Write the simulated tables, and study them as `rareodds study` would."""
    note(f"simulating {_ROWS:,} payments")
    payments, scores = simulate_payments(_ROWS, draw_seed(seed))
    data = out / "payments.csv"
    write_table(payments, data)
    write_table(scores, out / "scores.csv")
    best = entropy(scores["true_probability"].to_numpy()).mean()
    about = {
        "data": "simulated payments",
        "note": "These payments are simulated, so each one's true probability is known. Predicting "
        f"exactly that gives an expected log loss of {best:.4f}; a test set strays from it by "
        "luck.",
    }
    outcome, learning = (
        Outcome("is_fraud", group="customer_id"),
        Learning(id="payment_id", seed=seed),
    )
    request = Request(str(data), outcome, learning, Testing(), Reading(), out, as_json, about)
    run_study(request, Deciding(), "channel", keep=None, ratio=None, calibration="auto")
    (note if as_json else say)(f"Simulated data: {data}, and {out / 'scores.csv'} with the truth")
