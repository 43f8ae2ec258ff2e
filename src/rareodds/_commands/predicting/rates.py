"""`rareodds predict` for a model of counts: each row's rate, and its expected count."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import BatchScorer, needed_columns, reporting_warnings
from rareodds._commands.predicting.explained import Explaining
from rareodds._core import checks
from rareodds._export.outputs import EXPECTED, RATE
from rareodds._files.data_file import DataFile
from rareodds._files.roles.count_column import ExposureColumn
from rareodds._files.table import Table
from rareodds._files.writing.copying import Copier
from rareodds._files.writing.output import Output
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibrating.exposure_unit import (
    factor_text,
    held_out_exposure,
    is_factor_of_unit,
)
from rareodds._models.recalled_roles import NONE
from rareodds._support.findings.files import EMPTY_EXPOSURES
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.monitoring import EXPOSURE_MAY_HAVE_CHANGED_UNIT
from rareodds._support.results import Result
from rareodds._support.types import Floats

# The mean exposure of fewer rows says little about its unit.
_LEAST_ROWS_FOR_EXPOSURE = 30


@dataclass(frozen=True, kw_only=True)
class RateSummary(Result):
    """How many rows got a rate, and how many events are expected of them."""

    rows: int
    #: The sums over the rows that have an exposure. Both are None if only rates were written.
    exposure: float | None
    expected: float | None
    findings: list[Finding]


@dataclass
class _Totals:
    """The sums over the rows that have been written."""

    rows: int = 0
    exposure: float = 0.0
    expected: float = 0.0
    #: The rows whose exposure is empty, and the position of the first.
    empty_exposures: int = 0
    first_empty: int = 0

    def add_expected(self, rates: Floats, exposures: Floats) -> None:
        """Add the exposures of the batch that follows the `rows` so far. NaN is an empty one."""
        is_empty = np.isnan(exposures)
        if is_empty.any() and not self.empty_exposures:
            self.first_empty = self.rows + int(is_empty.argmax())
        self.empty_exposures += int(np.count_nonzero(is_empty))
        self.exposure += float(np.nansum(exposures))
        self.expected += float(np.nansum(rates * exposures))


def predict_rates(
    model: FittedModel,
    data: DataFile,
    output: Output,
    columns: Sequence[str] | None,
    explaining: Explaining,
    exposure_flag: str | None,
) -> RateSummary:
    """Write each row with its rate, and with its expected count if the rows have an exposure."""
    for finding in explaining.findings(model):
        data.report(finding)
    with (
        data.opened([Path(output.name)], needed_columns(model)) as table,
        reporting_warnings(data.report),
    ):
        scorer = BatchScorer(model, table)
        exposure = _exposure_column(model, table, exposure_flag)
        added_types = dict.fromkeys([RATE, EXPECTED] if exposure else [RATE], pa.float64())
        copier = explaining.copier(model, table, output, columns, added_types)
        data.observer.step("predicting")
        totals = _write_batches(copier, scorer, explaining, exposure)

    if exposure and totals.empty_exposures:
        finding = EMPTY_EXPOSURES.finding(
            column=exposure.name, count=totals.empty_exposures, row=totals.first_empty + 1
        )
        data.report(finding)
    if exposure and exposure.name and (factor := _factor_of_other_unit(model, totals)):
        data.report(EXPOSURE_MAY_HAVE_CHANGED_UNIT.finding(where="", factor=factor_text(factor)))
    return RateSummary(
        rows=totals.rows,
        exposure=totals.exposure if exposure else None,
        expected=totals.expected if exposure else None,
        findings=list(data.findings),
    )


def _factor_of_other_unit(model: FittedModel, totals: _Totals) -> float | None:
    """Return the mean exposure over that of training, if that puts its unit in doubt."""
    usual = held_out_exposure(model)
    rows = totals.rows - totals.empty_exposures
    if usual is None or rows < _LEAST_ROWS_FOR_EXPOSURE:
        return None
    factor = totals.exposure / rows / usual
    return factor if is_factor_of_unit(factor) else None


def _exposure_column(model: FittedModel, table: Table, flag: str | None) -> ExposureColumn | None:
    """Return the exposure that the flag gives, or else the model's column if the table has it."""
    if flag == NONE and table.look_up(NONE) is None:
        return None
    if flag is not None:
        return ExposureColumn(flag, table)
    remembered = model.roles.exposure
    if remembered is None or table.look_up(remembered) is None:
        return None
    return ExposureColumn(remembered, table)


def _write_batches(
    copier: Copier, scorer: BatchScorer, explaining: Explaining, exposure: ExposureColumn | None
) -> _Totals:
    totals = _Totals()
    # This comes before the output is opened, so that a faulty file prints not even a header.
    batches = copier.batches([*scorer.typed, *(exposure.typed if exposure else ())], scorer.raw)
    with copier.writing() as write:
        for batch in batches:
            with checks.rows_at(batch.positions):
                scored = scorer.score(batch)
                added = {RATE: pa.array(scored.p)}
                added |= explaining.columns(scorer.model, scored.X, scored.flagged)
                if exposure is not None:
                    exposures = exposure.exposures_or_nan(batch)
                    added[EXPECTED] = pa.array(scored.p * exposures, mask=np.isnan(exposures))
                    totals.add_expected(scored.p, exposures)
            write(batch, added)
            totals.rows += batch.rows
    return totals
