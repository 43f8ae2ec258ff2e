"""Whether counts vary more around their expected counts than Poisson counts do."""

from rareodds._core.rows import Rows
from rareodds._models.fitting.log_ratio import LogRatio
from rareodds._support.findings.counts import OVERDISPERSED
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Floats


def about_dispersion(rows: Rows, rate: Floats) -> list[Finding]:
    """Say if held-out counts are overdispersed by enough to matter to the user."""
    if rows.count is None:
        return []
    dispersion = _dispersion(rows, rate)
    if dispersion.ratio < 1 or not dispersion.is_clearly_off:
        return []
    return [OVERDISPERSED.finding(dispersion=dispersion.ratio)]


def _dispersion(rows: Rows, rate: Floats) -> LogRatio:
    """Return the sum of the squared residuals over that of the counts.

    Pearson's mean of ratios would be ruled by a few events in rows of tiny exposure. The expected
    counts have been fitted to the same sum as the counts. Under them, the standard error would hold
    the luck in that sum, which cancels, and which is most of it where events are rare.
    """
    expected = rows.times_exposure(rate)
    return LogRatio.of((rows.outcome - expected) ** 2, rows.outcome, rows)
