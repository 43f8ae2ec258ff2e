"""A simulated table of card payments, whose true probability of fraud is known."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit

from rareodds._core.odds import uncorrect

#: The share of negatives that the simulated older model was trained on.
OLD_KEEP_RATE = 0.02

_SECONDS_PER_DAY = 86_400
# The night lasts from midnight until five.
_NIGHT_SECONDS = 5 * 3600
# A customer pays several times, so that the rows come in groups.
_PAYMENTS_PER_CUSTOMER = 8

# Each kind of merchant's share of the payments, and its effect on the amount and on fraud.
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
    """The days in which the payments lie, and how common fraud is then."""

    #: The number of days since 2025 began.
    first_day: int = 0
    days: int = 60
    #: What every payment's odds of fraud are multiplied by.
    odds_factor: float = 1.0


_START_OF_2025 = Season()


def simulate_payments(
    rows: int, seed: int, season: Season = _START_OF_2025
) -> tuple[pa.Table, pa.Table]:
    """Return a table of payments, and a table of scores for the same rows.

    The scores are the true probability, and the uncorrected score of a simulated older model.
    The numbers below are made up, to give plausible columns and rare fraud.
    """
    # The manual shows results for these very rows, which depend on the order of the draws.
    rng = np.random.default_rng(seed)
    customer_count = max(rows // _PAYMENTS_PER_CUSTOMER, 1)
    customer = rng.integers(customer_count, size=rows)
    seconds_into_season = np.sort(rng.integers(season.days * _SECONDS_PER_DAY, size=rows))
    is_web = rng.random(rows) < 0.6
    merchant_shares, merchant_effects = np.array(list(_MERCHANTS.values())).T
    merchant = rng.choice(len(merchant_shares), rows, p=merchant_shares)
    amount = np.round(rng.lognormal(3.4 + 0.3 * merchant_effects[merchant], 0.9), 2)
    account_age_at_start = np.round(rng.lognormal(6.0, 1.1, customer_count))
    account_age = account_age_at_start[customer] + seconds_into_season // _SECONDS_PER_DAY
    distance = np.round(rng.lognormal(2.0, 1.5, rows), 1)
    device_trust = np.round(rng.beta(5, 2, rows), 3)
    device_is_unknown = rng.random(rows) < 0.08
    payments_last_hour = rng.poisson(0.4, rows)
    is_night = seconds_into_season % _SECONDS_PER_DAY < _NIGHT_SECONDS

    z = (
        1.2 * merchant_effects[merchant]
        + 1.1 * np.log(amount / 30)
        + 1.0 * is_web
        + 1.1 * payments_last_hour
        - 9.2
        + np.log(season.odds_factor)
        - 0.9 * np.log(account_age / 400)
        # A missing value that means something, and two interactions, give trees something to find.
        + np.where(device_is_unknown, 1.5, 7.0 * (0.7 - device_trust))
        + 2.0 * (is_web & is_night)
        + 2.5 * (~is_web & (distance > 100))
    )
    true_probability = expit(z)
    # The older model knows the true logit only roughly, and gives scores on the sampled scale.
    old_logit = 0.9 * z - 0.45 + rng.normal(0, 0.9, rows)
    old_score = uncorrect(expit(old_logit), OLD_KEEP_RATE)
    is_fraud = rng.random(rows) < true_probability

    season_start = np.datetime64("2025-01-01", "s") + season.first_day * _SECONDS_PER_DAY
    payments = pa.table(
        {
            "payment_id": np.arange(1, rows + 1),
            "customer_id": customer + 1,
            "paid_at": season_start + seconds_into_season,
            "channel": np.where(is_web, "web", "store"),
            "merchant": np.array(list(_MERCHANTS))[merchant],
            "amount": amount,
            "account_age_days": account_age.astype(int),
            "distance_km": distance,
            "device_trust": pa.array(device_trust, mask=device_is_unknown),
            "payments_last_hour": payments_last_hour,
            "is_fraud": is_fraud.astype(int),
        }
    )
    scores = payments.select(
        ["payment_id", "customer_id", "paid_at", "channel", "amount", "is_fraud"]
    )
    scores = scores.append_column("old_score", pa.array(old_score))
    scores = scores.append_column("true_probability", pa.array(true_probability))
    return payments, scores
