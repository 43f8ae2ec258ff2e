"""The columns in which `rareodds predict` gives each row's reasons and contributions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.predicting.own_output import (
    BASELINE_COLUMNS,
    CONTRIBUTION_PREFIX,
    REASON_PREFIX,
)
from rareodds._files.table import Table
from rareodds._files.writing.copying import Copier, choose_columns, under_own_names
from rareodds._files.writing.formulas import escape_formulas
from rareodds._files.writing.output import Output
from rareodds._models.attribution import explainers_of, unexplainable
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Bools
from rareodds._workflows.explanation.titles import Titles, columns_by_reason
from rareodds._workflows.explanation.workflow import Explanation, baseline_findings, explain_rows


@dataclass(frozen=True)
class Explaining:
    """Which explanations to add to the rows. By default there are none."""

    #: The most reasons to give for a row.
    reasons: int | None = None
    contributions: bool = False
    #: Explain only the alerts, and leave the other rows' cells empty.
    only_flagged: bool = False
    #: What the reasons call the columns.
    titles: Titles = None

    def column_types(self, model: FittedModel) -> dict[str, pa.DataType]:
        """Return the type of each column that is added, or refuse what can't be done."""
        if self.titles is not None and self.reasons is None:
            raise InputError(
                "--titles names the reasons, and none are asked for.", "Add --reasons K."
            )
        if self.reasons is None and not self.contributions:
            if self.only_flagged:
                raise InputError(
                    "--only-flagged goes with --reasons or --contributions.", "Add one."
                )
            return {}
        if self.reasons is not None and self.reasons < 1:
            raise InputError(f"--reasons can't be {self.reasons}.", "Give 1 or more.")
        scoring = model.scoring
        if scoring.schema is None or not explainers_of(scoring):
            raise unexplainable("Calibrator" if scoring.given_scores else scoring.learner.name)

        feature_names = scoring.schema.names
        ranks = range(1, self._reason_count(feature_names) + 1)
        types = {f"{REASON_PREFIX}{rank}": pa.string() for rank in ranks}
        if self.contributions:
            types[BASELINE_COLUMNS[scoring.labels.family]] = pa.float64()
            for name in feature_names:
                types[CONTRIBUTION_PREFIX + name] = pa.float64()
        return types

    def _reason_count(self, feature_names: list[str]) -> int:
        """Return the number of reasons that is asked for, or as many as a row can have."""
        return min(self.reasons or 0, len(columns_by_reason(feature_names, self.titles)))

    def findings(self, model: FittedModel) -> list[Finding]:
        """Return what is to be known of the explanations, or refuse what can't be done."""
        return list(baseline_findings(model)) if self.column_types(model) else []

    def copier(
        self,
        model: FittedModel,
        table: Table,
        output: Output,
        columns: Sequence[str] | None,
        prediction_types: Mapping[str, pa.DataType],
    ) -> Copier:
        """Decide which columns are written, of the table, the predictions and the explanations."""
        explanation_types = self.column_types(model)
        added_types = {**prediction_types, **explanation_types}
        chosen = choose_columns(table, list(added_types), columns)
        # Whoever asks for reasons wants them written, even if --columns lists none of them.
        if not any(column.taken_from in explanation_types for column in chosen):
            chosen += under_own_names(list(explanation_types))
        return Copier(table, output, added_types, chosen)

    def columns(self, model: FittedModel, X: Any, flagged: Bools) -> dict[str, pa.Array]:
        """Return the added columns for these rows. A cell with nothing to say is empty."""
        types = self.column_types(model)
        is_explained = flagged if self.only_flagged else np.ones(len(flagged), bool)
        if not types or not is_explained.any():
            return {name: pa.nulls(len(flagged), arrow_type) for name, arrow_type in types.items()}

        explanation = explain_rows(model, X.filter(is_explained), self.titles)
        columns = []
        if self.reasons is not None:
            columns += _reason_columns(explanation, self._reason_count(explanation.feature_names))
        if self.contributions:
            columns += _contribution_columns(explanation)

        # The columns hold only the explained rows. Taking a null index gives an empty cell.
        index_among_explained = pa.array(np.cumsum(is_explained) - 1, mask=~is_explained)
        return {
            name: column.take(index_among_explained)
            for name, column in zip(types, columns, strict=True)
        }


def _reason_columns(explanation: Explanation, most_reasons: int) -> list[pa.Array]:
    """Return a column of the rows' first reasons, one of their second reasons, and so on."""
    reasons_by_row = explanation.reasons(most_reasons)
    columns = []
    for rank in range(most_reasons):
        texts = [str(reasons[rank]) if rank < len(reasons) else None for reasons in reasons_by_row]
        # A reason starts with a column's name or title, which a spreadsheet may take for a formula.
        columns.append(escape_formulas(pa.array(texts, pa.string())))
    return columns


def _contribution_columns(explanation: Explanation) -> list[pa.Array]:
    """Return the baseline's column, followed by one for each feature."""
    baseline = np.full(len(explanation.values), explanation.base)
    return [pa.array(values) for values in (baseline, *explanation.values.T)]
