"""The demo's raw payments show what the manual says that they show."""

import pandas as pd
import pytest

from rareodds._commands.demo.card_payments import GAP_DAYS, simulate_card_payments


@pytest.fixture(scope="module")
def tables():
    return [table.to_pandas() for table in simulate_card_payments(0)]


def test_only_frauds_within_the_gap_are_unreported(tables):
    payments, tomorrow = tables
    frauds = payments.groupby(payments.paid_at.dt.date).is_fraud.sum()
    usual = frauds.iloc[:-GAP_DAYS].mean()
    assert frauds.iloc[-3 * GAP_DAYS : -GAP_DAYS].mean() == pytest.approx(usual, rel=0.2)
    assert frauds.iloc[-GAP_DAYS:].mean() < 0.7 * usual and frauds.iloc[-1] == 0
    assert "is_fraud" not in tomorrow and tomorrow.paid_at.min() > payments.paid_at.max()


def test_the_past_of_a_terminal_and_of_a_card_tells_frauds(tables):
    payments, _ = tables
    now, gap = pd.Timestamp("2025-03-01"), pd.Timedelta(days=GAP_DAYS)
    known = payments[payments.paid_at.between(now - 2 * gap, now - gap)]
    later = payments[payments.paid_at.between(now, now + gap)]
    # A single fraud is often a thief's, and says nothing of the terminal.
    had_frauds = later.terminal.map(known.groupby("terminal").is_fraud.sum()) >= 2
    is_large = later.amount > 4 * later.card.map(known.groupby("card").amount.median())
    for is_suspect in (had_frauds, is_large):
        assert later.is_fraud[is_suspect].mean() > 8 * later.is_fraud.mean()
