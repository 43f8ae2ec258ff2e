"""How a report's table differs from the training table. Monitoring does the work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Costs
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import has_exposure
from rareodds._models.reused_rows import has_training_rows, margins_of_events
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, hidden_field
from rareodds._support.types import Floats, Ints
from rareodds._workflows.monitoring.conclusions import conclude
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE, PENDING
from rareodds._workflows.monitoring.result import ColumnDrift
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.totals import MonitoredBatch

# Monitoring's findings on what has changed. The others are about a run, or the report has its own.
_CODES_OF_CHANGE = {
    entries.NUMBERS_DRIFTED.code,
    entries.SCORE_MOVED.code,
    entries.BASE_RATE_ROSE.code,
    entries.SLOPE_FELL.code,
    entries.EXPOSURE_CHANGED_UNIT.code,
    entries.ALERTS_STOPPED.code,
    entries.OVER_BUDGET.code,
    entries.FEW_GROUPS.code,
}


@dataclass(frozen=True, kw_only=True)
class Drift(Result):
    """How a table differs from the one that trained the model.

    Attributes
    ----------
    change, score_psi, features
        As `monitor` gives them for all the rows together.
    """

    change: str | None
    score_psi: float | None
    features: dict[str, ColumnDrift]
    #: The report lists these among its own.
    findings: tuple[Finding, ...] = hidden_field(())


def drifted_columns(drift: Drift) -> list[str]:
    """Name the columns that have drifted, with those first that move the score most."""
    return [name for name, column in drift.features.items() if column.drifted]


def has_profiles(drift: Drift) -> bool:
    """Tell whether the model knows how its columns were distributed in training."""
    return any(column.psi is not None for column in drift.features.values())


class ComparisonWithTraining:
    """Takes in a table's scored batches, and tells what is new in them, and what is not."""

    def __init__(self, model: FittedModel, has_labels: bool = True) -> None:
        self._model = model
        lacks_exposure = not has_labels and has_exposure(model)
        self._run = MonitoringRun(model, None, has_labels, lacks_exposure=lacks_exposure)
        self._event_margins = [np.empty(0)]
        self._row_count = 0

    def add(
        self, positions: Ints, rows: Rows, p: Floats, X: Any, *, costs: Any, stand_in: Any
    ) -> None:
        """Take in a batch. `costs` has the columns that the model's rule reads, if it reads any.

        `stand_in` is as in `MonitoringRun.add`.
        """
        model = self._model
        flagged = (
            model.policy.flags(p, costs) if model.policy.flags_rows else np.zeros(len(p), bool)
        )
        if model.policy.flags_rows and isinstance(model.rule, Costs):
            rows = with_rule_columns(rows, model.rule, costs)
        states = np.where(rows.y, EVENT, NEGATIVE if self._run.has_labels else PENDING)
        batch = MonitoredBatch(positions, replace(rows, time=None), states, p, flagged)
        self._row_count += len(rows)
        # Scoring the batch has warned of its new values already.
        with without_new_value_warnings():
            self._run.add(batch, X, stand_in)
        self._event_margins.append(margins_of_events(model, X, rows.y))

    def has_training_rows(self) -> bool:
        """Tell whether the model recognises some of these events from its training."""
        margins = np.concatenate(self._event_margins)
        return has_training_rows(self._model.training, margins, self._row_count)

    def drift(self, join: Callable[[list[Any]], Any] | None) -> Drift:
        """Conclude. `join` is as in `MonitoringRun.some_rows`, or None to measure no effects."""
        monitoring = conclude(self._run, None if join is None else self._run.some_rows(join))
        return Drift(
            change=monitoring.change,
            score_psi=monitoring.score_psi,
            features=dict(monitoring.features),
            findings=tuple(each for each in monitoring.findings if each.code in _CODES_OF_CHANGE),
        )
