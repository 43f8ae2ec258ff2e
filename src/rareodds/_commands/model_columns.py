"""Using a saved model on a file: finding the columns that it needs, and scoring the batches."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from rareodds._core import checks
from rareodds._core.labels import refuse_other_class
from rareodds._core.odds import ScoresByRate
from rareodds._features.feature import Feature
from rareodds._features.history.mismatch import require_history
from rareodds._features.schema import Schema
from rareodds._files.cells.conversion import Kind
from rareodds._files.formats.reader import Report
from rareodds._files.options import Roles, SpellingConventions
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rate_column import RateColumn
from rareodds._files.roles.remembered import with_models_roles
from rareodds._files.table import Batch, Table, named_series
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import read_margins
from rareodds._models.recalled_roles import NONE, RecalledRoles, absent_target_error
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import FindingWarning
from rareodds._support.types import Bools, Floats


class FeatureColumns:
    """The columns of a table that hold a model's features.

    Making one tells the table to read them with the types and the spellings of training.
    """

    def __init__(self, model: FittedModel, table: Table) -> None:
        _adopt_spelling_conventions(model, table)
        schema = model.scoring.schema
        assert schema is not None
        columns = _match_columns(schema, table, model.roles.target)
        self._column_by_feature = dict(zip(schema.names, columns, strict=True))

        #: The typed and the raw columns that a batch must have for `features_of`.
        self.typed: list[str] = []
        self.raw: list[str] = []
        kinds: dict[str, Kind] = {}
        for column, feature in dict(zip(columns, schema.features, strict=True)).items():
            kind = _kind_in_training(feature)
            if kind == "text" and feature.category_index.verbatim:
                # Typed text is trimmed, and to this feature a category's spaces count.
                self.raw.append(column)
                continue
            self.typed.append(column)
            if kind is not None:
                kinds[column] = kind
        table.types.force(kinds)

    def features_of(self, batch: Batch) -> pa.Table:
        """Return the batch as the model's X, whose columns have the names of training."""
        raw = set(self.raw)
        X = {}
        for feature_name, column in self._column_by_feature.items():
            X[feature_name] = batch.raw[column] if column in raw else batch.typed[column]
        return pa.table(X)


class _ScoreColumn:
    """What a calibrator reads in place of features: a score, and its trained keep rate."""

    def __init__(
        self, model: FittedModel, table: Table, score: str | None, trained_keep_rate: str | None
    ) -> None:
        self.name = table.find(model.score_column(score))
        self.trained_keep_rate = RateColumn(
            model.trained_rate(trained_keep_rate), "--trained-keep-rate", table
        )
        table.types.force({self.name: "float"})
        self.typed = [self.name, *self.trained_keep_rate.typed]
        self.raw = self.trained_keep_rate.raw


@dataclass(frozen=True)
class ScoredBatch:
    """What a model makes of one batch."""

    #: What the model was given: its features, or a calibrator's scores.
    X: Any
    p: Floats
    flagged: Bools


class BatchScorer:
    """Scores and flags a table's batches with a saved model or calibrator.

    For a calibrator, `score` and `trained_keep_rate` replace those that it was fitted with.
    """

    def __init__(
        self,
        model: FittedModel,
        table: Table,
        score: str | None = None,
        trained_keep_rate: str | None = None,
    ) -> None:
        self.model = model
        self._column_by_cost = {name: table.find(name) for name in model.policy.cost_columns}

        self._inputs: FeatureColumns | _ScoreColumn
        is_calibrator = model.scoring.given_scores is not None
        if is_calibrator:
            _adopt_spelling_conventions(model, table)
            self._inputs = _ScoreColumn(model, table, score, trained_keep_rate)
        else:
            refuse_flags_of_calibrator(score, trained_keep_rate)
            self._inputs = FeatureColumns(model, table)

        cost_columns = list(self._column_by_cost.values())
        table.types.force(dict.fromkeys(cost_columns, "float"))
        #: The typed and the raw columns that a batch must have for `score`.
        self.typed = [*self._inputs.typed, *cost_columns]
        self.raw = self._inputs.raw

    def score(self, batch: Batch) -> ScoredBatch:
        """Return each row's prediction, and whether it is flagged. No rate is ever flagged."""
        if isinstance(self._inputs, _ScoreColumn):
            X = named_series(batch.typed, self._inputs.name)
            trained_keep_rate = self._inputs.trained_keep_rate.rates_of(batch)
        else:
            X = self._inputs.features_of(batch)
            trained_keep_rate = None
        p = self.model.scoring.predictions(X, trained_keep_rate)
        if not self.model.policy.flags_rows:
            return ScoredBatch(X, p, np.zeros(len(p), bool))
        return ScoredBatch(X, p, self.model.policy.flags(p, self.costs_of(batch)))

    def refuse_rates_that_mark_events(self, table: Table) -> None:
        """Refuse a calibrator's column of trained keep rates if its 1s look like the label."""
        given_scores, inputs = self.model.scoring.given_scores, self._inputs
        if given_scores is None or given_scores.has_whole_segment:
            return
        assert isinstance(inputs, _ScoreColumn)
        by_rate = sum_scores_by_rate(
            table, inputs.name, given_scores.scale, inputs.trained_keep_rate
        )
        by_rate.refuse_if_ones_mark_events()

    def costs_of(self, batch: Batch) -> pa.Table:
        """Return the columns of costs that the model's rule reads, under the rule's names."""
        costs = {name: batch.typed[column] for name, column in self._column_by_cost.items()}
        return pa.table(costs)


def needed_columns(
    model: FittedModel, score: str | None = None, labelled_by: Roles | None = None
) -> list[str | None]:
    """Return the columns that a model reads, and its target if the flags for labels are given."""
    schema = model.scoring.schema
    inputs = [model.score_column(score)] if schema is None else schema.names
    target = None if labelled_by is None else labelled_by.target or model.roles.target
    return [*inputs, target]


def refuse_flags_of_calibrator(score: str | None, trained_keep_rate: str | None) -> None:
    """Refuse these flags, if either is given. Call this for a model that reads features."""
    if score or trained_keep_rate:
        raise InputError("--score and --trained-keep-rate are for a calibrator.", "Drop them.")


def labelled_as_in_training(
    model: FittedModel, flags: Roles, table: Table
) -> tuple[LabelledTable, RecalledRoles]:
    """Give the table the model's roles and its event where no flag names them, and say so."""
    roles, recalled = with_models_roles(model, flags, table)
    if not roles.target and flags.target == NONE:
        raise InputError(f"This command needs labels, so --target can't be {NONE}.", "Drop it.")
    if not roles.target:
        raise absent_target_error(model, table.display_name)
    for finding in recalled.findings:
        table.report(finding)
    if not roles.has_counts:
        refuse_other_class(model.scoring.labels, roles.positive)
        roles = replace(roles, positive=roles.positive or str(model.roles.event))
    # The times are read as in training too, and giving them their role settles how.
    _adopt_spelling_conventions(model, table)
    return LabelledTable(table, roles, remembered=model.roles, recalled=recalled.columns), recalled


def sum_scores_by_rate(table: Table, score: str, scale: str, rates: RateColumn) -> ScoresByRate:
    """Go through the scores before any is written. Rates that a flag spells out need no pass."""
    sums = ScoresByRate()
    for batch in table.batches([score, *rates.typed]) if rates.typed else ():
        with checks.rows_at(batch.positions):
            margins = read_margins(named_series(batch.typed, score), scale)
            sums += ScoresByRate.of(expit(margins), rates.rates_of(batch))
    return sums


@contextmanager
def reporting_warnings(report: Report) -> Iterator[None]:
    """Report the findings that scoring raises as Python warnings, such as new categories."""
    show_other_warning = warnings.showwarning

    def show(message: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(message, FindingWarning):
            report(message.finding)
        else:
            show_other_warning(message, *args, **kwargs)

    with warnings.catch_warnings():
        warnings.simplefilter("always", FindingWarning)
        warnings.showwarning = show
        yield


def _adopt_spelling_conventions(model: FittedModel, table: Table) -> None:
    """Have the table read an ambiguous cell, such as 01/02/2025, as the training file did."""
    table.types.conventions = SpellingConventions.from_origin(model.training.origin)


def _match_columns(schema: Schema, table: Table, target: str | None) -> list[str]:
    """Return the table's column for each of the model's features."""
    named_columns = [name for name in table.names if name not in table.unnamed]
    # A model that was trained on a bare matrix has no names, so its features go by position.
    if not schema.named and len(named_columns) == len(schema.features):
        return named_columns
    # The table may spell a name with other spaces or letter case.
    found = [name for name in schema.names if table.look_up(name) is not None]
    require_history(schema.names, [*table.names, *found], target)
    return [table.find(name) for name in schema.names]


def _kind_in_training(feature: Feature) -> Kind | None:
    """Return the kind that a feature's cells must be read as, or None to leave it to the file."""
    if feature.kind == "number":
        return "float"
    if feature.kind != "category":
        # A feature whose dates were numbers takes both.
        return None if feature.has_numeric_dates else "datetime"
    # Such categories match by value, so that 7.0 is 7 and TRUE is true. As text they would not.
    are_booleans = bool(feature.values) and set(feature.values) <= {"true", "false"}
    # Codes match by value as text too, and the file need not wonder whether they are amounts.
    are_numbers = bool(feature.category_index.by_number) and not feature.category_index.has_codes
    return None if are_booleans or are_numbers else "text"
