"""A simulated table of card payments, whose true probability of fraud is known."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit

from rareodds._core.odds import uncorrect

#: The share of negatives that the simulated older model was trained on.
OLD_KEEP_RATE = 0.02

# Each kind of merchant's share of the payments, and what it adds to the log odds.
_MERCHANTS = {
    "groceries": (0.34, -1.0),
    "restaurants": (0.2, -0.6),
    "fuel": (0.13, 0.0),
    "clothing": (0.12, 0.2),
    "electronics": (0.09, 1.1),
    "travel": (0.07, 0.8),
    "gift cards": (0.05, 2.0),
}


@dataclass(frozen=True)
class Season:
    """The days since 2025 began that the payments lie in, and a factor on the odds of fraud."""

    start: int = 0
    days: int = 60
    odds: float = 1.0


_FIRST = Season()


def simulate_payments(rows: int, seed: int, season: Season = _FIRST) -> tuple[pa.Table, pa.Table]:
    """The payments, and for the same rows the truth and an older model's uncorrected score."""
    rng = np.random.default_rng(seed)
    customers = max(rows // 8, 1)
    customer = rng.integers(customers, size=rows)
    seconds = np.sort(rng.integers(season.days * 86400, size=rows))
    web = rng.random(rows) < 0.6
    shares, effects = np.array(list(_MERCHANTS.values())).T
    merchant = rng.choice(len(shares), rows, p=shares)
    amount = np.round(rng.lognormal(3.4 + 0.3 * effects[merchant], 0.9), 2)
    age = np.round(rng.lognormal(6.0, 1.1, customers))[customer] + seconds // 86400
    distance = np.round(rng.lognormal(2.0, 1.5, rows), 1)
    trust, unknown = np.round(rng.beta(5, 2, rows), 3), rng.random(rows) < 0.08
    recent = rng.poisson(0.4, rows)
    night = seconds % 86400 < 5 * 3600

    z = (
        1.2 * effects[merchant]
        + 1.1 * np.log(amount / 30)
        + 1.0 * web
        + 1.1 * recent
        - 9.2
        + np.log(season.odds)
        - 0.9 * np.log(age / 400)
        + np.where(unknown, 1.5, 7.0 * (0.7 - trust))
        + 2.0 * (web & night)
        + 2.5 * (~web & (distance > 100))
    )
    truth = expit(z)
    old = uncorrect(expit(0.9 * z - 0.45 + rng.normal(0, 0.9, rows)), OLD_KEEP_RATE)
    payments = pa.table(
        {
            "payment_id": np.arange(1, rows + 1),
            "customer_id": customer + 1,
            "paid_at": np.datetime64("2025-01-01", "s") + season.start * 86400 + seconds,
            "channel": np.where(web, "web", "store"),
            "merchant": np.array(list(_MERCHANTS))[merchant],
            "amount": amount,
            "account_age_days": age.astype(int),
            "distance_km": distance,
            "device_trust": pa.array(trust, mask=unknown),
            "payments_last_hour": recent,
            "is_fraud": (rng.random(rows) < truth).astype(int),
        }
    )
    scores = payments.select(
        ["payment_id", "customer_id", "paid_at", "channel", "amount", "is_fraud"]
    )
    scores = scores.append_column("old_score", pa.array(old))
    return payments, scores.append_column("true_probability", pa.array(truth))
