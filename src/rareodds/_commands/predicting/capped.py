"""The first pass of `rareodds predict --top`, which scores all rows and chooses the alerts.

Whether a row is an alert depends on the rows after it, so none can be written in this pass. Their
probabilities wait in a temporary file, which spares the second pass from scoring them again.
"""

from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import BatchScorer
from rareodds._commands.predicting.hard_cap import HardCap, entity_texts
from rareodds._commands.predicting.leaders import Alerts, Leaders
from rareodds._core import checks
from rareodds._core.periods import UNITS
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.thresholds.rules import MaxAlerts, costs_per_row
from rareodds._features.frames import named_columns
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.cells.conversion import as_strings
from rareodds._files.options import Roles
from rareodds._files.roles.role_columns import RoleColumns
from rareodds._files.roles.rule_columns import bind_rule
from rareodds._files.table import Batch, Table
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.threshold import RANKED_BY_SAVING
from rareodds._support.results import Result
from rareodds._support.types import Floats, Ints


@dataclass(frozen=True)
class CapSummary(Result):
    """The cap that chose the alerts."""

    k: int
    per: str | None
    by: str | None
    #: Either "probability" or "expected_saving".
    ranked_by: str


@dataclass(frozen=True)
class CappedRows:
    """What the first pass has found out about each row."""

    alerts: Alerts
    summary: CapSummary
    findings: list[Finding]
    #: Every row's probability, as a double.
    probabilities: IO[bytes]

    def of_batch(self, batch: Batch) -> tuple[Floats, Ints]:
        """Return a batch's probabilities and its ranks. A row that is no alert has the rank 0."""
        size = np.dtype(np.float64).itemsize
        self.probabilities.seek(batch.start * size)
        p = np.frombuffer(self.probabilities.read(batch.rows * size), np.float64)
        if len(p) != batch.rows:
            raise InputError(
                "The table has grown since its alerts were chosen.", "Wait until it is complete."
            )
        return p, self.alerts.ranks_at(batch.start, batch.rows)


class CapChooser:
    """Chooses a table's alerts under a cap. With a `floor`, no lower probability is flagged."""

    def __init__(
        self, cap: HardCap, scorer: BatchScorer, table: Table, floor: float | None
    ) -> None:
        self._k = cap.k
        self._scorer = scorer
        self._table = table
        self._floor = floor
        self._periods = _PeriodColumns(cap, scorer.model, table)
        self._entity = table.find_if_named(cap.by)
        self._ranks_by_saving = bool(scorer.model.policy.cost_columns)

    def choose(self, probabilities: IO[bytes]) -> CappedRows:
        """Go through the table, and write each row's probability to this temporary file."""
        alerts = self._find_alerts(probabilities)
        findings = []
        if self._ranks_by_saving:
            not_worth_it = int(np.count_nonzero(alerts.priorities < 0))
            findings.append(RANKED_BY_SAVING.finding(not_worth_it=not_worth_it))
        ranked_by = "expected_saving" if self._ranks_by_saving else "probability"
        summary = CapSummary(self._k, self._periods.per, self._entity, ranked_by)
        return CappedRows(alerts, summary, findings, probabilities)

    def _find_alerts(self, probabilities: IO[bytes]) -> Alerts:
        leaders = Leaders(self._k)
        typed = [*self._scorer.typed, *self._periods.typed]
        raw = [*self._scorer.raw, *self._periods.raw, *filter(None, [self._entity])]
        for batch in self._table.batches(typed, raw):
            with checks.rows_at(batch.positions):
                p = np.asarray(self._scorer.score(batch).p, np.float64)
                period = self._periods.of(batch)
                priority = self._priority(p, batch)
            probabilities.write(p.tobytes())
            competes = p >= (self._floor or 0.0)
            entity = entity_texts(batch, self._entity).filter(competes) if self._entity else None
            leaders.add(
                batch.positions[competes], priority[competes], period.filter(competes), entity
            )
        return leaders.alerts()

    def _priority(self, p: Floats, batch: Batch) -> Floats:
        """Return the probability, or under costs per row what an alert is expected to save.

        The K largest savings are the K alerts that leave the lowest expected cost of mistakes.
        """
        if not self._ranks_by_saving:
            return p
        policy = self._scorer.model.policy
        assert policy.costs is not None
        columns = named_columns(self._scorer.costs_of(batch), policy.cost_columns)
        false_alert, missed_event = costs_per_row(policy.costs, len(p), columns)
        return np.asarray(p * missed_event - (1 - p) * false_alert)


class _PeriodColumns:
    """The columns that give each row's period, which is read as an alert budget's is."""

    def __init__(self, cap: HardCap, model: FittedModel, table: Table) -> None:
        time = _time_column(cap, model, table)
        # A cap counts the file's own rows, so a column of keep rates is nothing to object to.
        keep_rates = [name for name in [table.look_up(KEEP_RATE)] if name]
        roles = Roles("", time=time, time_zone=cap.time_zone)
        self._roles = RoleColumns(table, roles, keep_rates, model.roles)
        budget = bind_rule(MaxAlerts(cap.k, cap.per), table, time)
        assert isinstance(budget, MaxAlerts)
        self._budget = budget
        self.per = budget.per
        is_unit = self.per in UNITS and time is not None
        self._column = None if is_unit else table.find_if_named(self.per)
        #: The typed and the raw columns that a batch must have for `of`.
        self.typed = [*self._roles.typed, *filter(None, [self._column])]
        self.raw = self._roles.raw

    def of(self, batch: Batch) -> pa.Array:
        """Return a value for each row's period, on which all batches agree."""
        rows = self._roles.rows_of(batch, y=np.zeros(batch.rows, bool))
        X = None if self._column is None else batch.typed
        numbers = with_rule_columns(rows, self._budget, X).period
        if self._column is None or pa.types.is_temporal(batch.typed[self._column].type):
            return pa.array(numbers)
        # The values of any other column are numbered anew in each batch.
        return as_strings(batch.typed[self._column].combine_chunks())


def _time_column(cap: HardCap, model: FittedModel, table: Table) -> str | None:
    """Return the column of dates whose calendar the periods follow, if they follow one."""
    if cap.per not in UNITS:
        if cap.time is not None or cap.time_zone is not None:
            flag = "--time-zone" if cap.time is None else "--time"
            raise InputError(
                f"{flag} is used only with --per {', '.join(UNITS[:-1])} or {UNITS[-1]}.",
                f"Add one of those, or drop {flag}.",
            )
        return None
    if cap.time is not None:
        return table.find(cap.time)
    cause = f"--per {cap.per} needs the rows' times."
    if not model.roles.has_calendar:
        if table.look_up(cap.per):
            return None
        cause += " The model was fitted without a time column of dates."
    elif model.roles.time is not None:
        # A column that is called "day" is no way out here, since it may be the day of the month.
        if column := table.look_up(model.roles.time):
            return column
        cause += f" The model took them from the column {model.roles.time!r}, which is missing."
    raise InputError(cause, "Add --time COL.")
