"""The columns in which `predict` gives each row's reasons and contributions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.errors import InputError
from rareodds._core.types import Bools
from rareodds._files.writing import defused_cells
from rareodds._models.attribution import explainers_of, unexplainable
from rareodds._models.fitted import FittedModel
from rareodds._workflows.explanation import explain_rows

_BASE = "base_log_odds"


@dataclass(frozen=True)
class Explaining:
    """What to add to each row, or only to those that are flagged."""

    reasons: int | None = None
    contributions: bool = False
    only_flagged: bool = False

    def types(self, model: FittedModel) -> dict[str, pa.DataType]:
        """The columns that are added. Refuses what can't be done."""
        if self.reasons is None and not self.contributions:
            if self.only_flagged:
                raise InputError(
                    "--only-flagged goes with --reasons or --contributions.", "Add one."
                )
            return {}
        if self.reasons is not None and self.reasons < 1:
            raise InputError(f"--reasons can't be {self.reasons}.", "Give 1 or more.")
        if model.schema is None or not explainers_of(model):
            raise unexplainable("Calibrator" if model.given_scores else model.margin.name)
        names = model.schema.names
        count = min(self.reasons or 0, len(names))
        numbers = [_BASE, *(f"contribution_{name}" for name in names)] * self.contributions
        texts = [f"reason_{rank}" for rank in range(1, count + 1)]
        return dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64())

    def columns(self, model: FittedModel, X: pa.Table, flagged: Bools) -> dict[str, Any]:
        """Those columns for these rows. A cell with nothing to say is empty."""
        types = self.types(model)
        chosen = flagged if self.only_flagged else np.ones(len(flagged), bool)
        if not types or not chosen.any():
            return {name: pa.nulls(len(flagged), kind) for name, kind in types.items()}
        explanation = explain_rows(model, X.filter(chosen))
        each = []
        if self.reasons is not None:
            reasons = explanation.reasons(self.reasons)
            for rank in range(min(self.reasons, len(explanation.feature_names))):
                texts = [str(own[rank]) if rank < len(own) else None for own in reasons]
                # A reason starts with a column's name, which may look like a formula.
                each.append(defused_cells(pa.array(texts, pa.string())))
        if self.contributions:
            base = np.full(len(explanation.values), explanation.base)
            each += map(pa.array, [base, *explanation.values.T])
        position = pa.array(np.cumsum(chosen) - 1, mask=~chosen)
        return {name: own.take(position) for name, own in zip(types, each, strict=True)}
