"""Simulated raw payments, in which fraud follows cards and terminals and is reported late.

One row says little by itself here. What tells a fraud is the past of its card and its terminal.
The numbers are made up. The two kinds of compromise follow the idea of the simulator in Le Borgne,
Siblini, Lebichot and Bontempi's Fraud Detection Handbook (2022).
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rareodds._core.time.moments import SECONDS
from rareodds._support.types import Bools, Floats, Ints

#: Every fraud is reported within so many days, which is the gap to use on these tables.
GAP_DAYS = 7
#: The extract is taken after so many days, as April ends.
DAYS = 120

_DAY = SECONDS["d"]
# No fraud is reported sooner than this.
_SHORTEST_DELAY_DAYS = 1
# A day has many more payments than the 100 that a team might look at.
_PAYMENTS_PER_DAY = 2_500
# Each card and each terminal is used about once a day, so that a week of its past says something.
_CARDS = 3_000
_TERMINALS = 2_500
# So much of the cardholders' own payments is made on the web, and so much of the thieves'.
_WEB_SHARE = 0.3
_THIEVES_WEB_SHARE = 0.7
# A thief pays so many times the card's usual amount, about once a day.
_THIEVES_AMOUNT_FACTOR = 4.0
_THIEVES_PAYMENTS_PER_DAY = 1.0
# The share of the payments at a compromised terminal that are frauds.
_FRAUD_RATE_AT_COMPROMISED_TERMINAL = 0.7
# The share of all other payments that are frauds, which nothing foretells.
_BACKGROUND_FRAUD_RATE = 0.001


@dataclass(frozen=True)
class _Compromise:
    """How often an entity of one kind is compromised, and for how long."""

    per_day: float
    days: int

    def draw(self, entity_count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Return the entities that are compromised, each once, and the seconds at which that began.

        They begin at an even pace, and the first ones before the table does. So fraud is as common
        in one month as in the next.
        """
        starts = np.arange(-self.days, DAYS + 1, 1 / self.per_day) * _DAY
        return rng.choice(entity_count, len(starts), replace=False), starts


# A terminal stays compromised for longer than the gap, so its known frauds foretell the next ones.
_COMPROMISED_TERMINAL = _Compromise(per_day=1, days=28)
# A thief is gone before the frauds are known, so only the card's amounts and pace give one away.
_COMPROMISED_CARD = _Compromise(per_day=2.5, days=5)


def simulate_card_payments(seed: int) -> tuple[pa.Table, pa.Table]:
    """Return an extract of payments with their labels as known then, and the next day's payments.

    In the extract, a fraud that has not been reported yet has the label 0. The next day's payments
    have no labels.
    """
    # The manual shows results for these very rows, which depend on the order of the draws.
    rng = np.random.default_rng(seed)
    seconds, card, is_thief = _times_and_cards(rng)
    rows = len(seconds)
    terminal = rng.integers(_TERMINALS, size=rows)
    is_web = rng.random(rows) < np.where(is_thief, _THIEVES_WEB_SHARE, _WEB_SHARE)
    # Cards differ more than one card's payments do, so an amount is large only for its card.
    usual_amount = rng.lognormal(3.4, 0.8, _CARDS)[card]
    amount = usual_amount * rng.lognormal(0, 0.4, rows)
    amount[is_thief] *= _THIEVES_AMOUNT_FACTOR

    fraud_rate = np.where(
        _is_at_compromised_terminal(seconds, terminal, rng),
        _FRAUD_RATE_AT_COMPROMISED_TERMINAL,
        _BACKGROUND_FRAUD_RATE,
    )
    is_fraud = is_thief | (rng.random(rows) < fraud_rate)
    reported_at = seconds + rng.uniform(_SHORTEST_DELAY_DAYS, GAP_DAYS, rows) * _DAY
    extracted_at = DAYS * _DAY

    payments = pa.table(
        {
            "payment_id": np.arange(1, rows + 1),
            "paid_at": np.datetime64("2025-01-01", "s") + seconds,
            "card": _names("C", _CARDS).take(card),
            "terminal": _names("T", _TERMINALS).take(terminal),
            "channel": pa.array(["store", "web"]).take(is_web.astype(int)),
            "amount": np.round(amount, 2),
            "is_fraud": (is_fraud & (reported_at <= extracted_at)).astype(int),
        }
    )
    extracted_rows = int(np.searchsorted(seconds, extracted_at))
    return payments[:extracted_rows], payments[extracted_rows:].drop_columns("is_fraud")


def _times_and_cards(rng: np.random.Generator) -> tuple[Ints, Ints, Bools]:
    """Return each payment's second, in order, with its card and whether a thief made it."""
    end = (DAYS + 1) * _DAY
    own_count = (DAYS + 1) * _PAYMENTS_PER_DAY
    own_seconds = rng.integers(end, size=own_count)
    own_cards = rng.integers(_CARDS, size=own_count)

    stolen_cards, stolen_at = _COMPROMISED_CARD.draw(_CARDS, rng)
    uses = rng.poisson(_THIEVES_PAYMENTS_PER_DAY * _COMPROMISED_CARD.days, len(stolen_cards))
    since_theft = rng.integers(_COMPROMISED_CARD.days * _DAY, size=uses.sum())
    thieves_seconds = stolen_at.repeat(uses).astype(int) + since_theft

    seconds = np.concatenate([own_seconds, thieves_seconds])
    cards = np.concatenate([own_cards, stolen_cards.repeat(uses)])
    order = np.argsort(seconds, kind="stable")
    order = order[(seconds[order] >= 0) & (seconds[order] < end)]
    return seconds[order], cards[order], order >= own_count


def _is_at_compromised_terminal(seconds: Ints, terminal: Ints, rng: np.random.Generator) -> Bools:
    compromised, starts = _COMPROMISED_TERMINAL.draw(_TERMINALS, rng)
    start_of_terminal = np.full(_TERMINALS, np.inf)
    start_of_terminal[compromised] = starts
    since_start = seconds - start_of_terminal[terminal]
    return np.asarray((since_start >= 0) & (since_start < _COMPROMISED_TERMINAL.days * _DAY))


def _names(letter: str, count: int) -> pa.Array:
    return pa.array([f"{letter}{number:04}" for number in range(1, count + 1)])
