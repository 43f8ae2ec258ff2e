"""What a model's report holds."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.decision import Decision
from rareodds._core.gains import Band
from rareodds._core.results import Finding, Result
from rareodds._models.record import Recalibration
from rareodds._workflows.drivers import Driver
from rareodds._workflows.evaluation import METRICS, QUALITY, Evaluation, evaluation_text
from rareodds._workflows.odds_ratios import OddsRatios
from rareodds._workflows.page import HasPage

#: What a report's figures can be measured on.
TABLE, HELD_OUT = "table", "held-out rows"


@dataclass(frozen=True)
class ColumnRead(Result):
    """How the model reads a column, and what the population holds there, if that is known."""

    name: str
    kind: str
    #: For a category, how many values the model tells apart, and whether by their event rates.
    values: int
    target_encoded: bool
    #: 1 or -1 if the event's probability may only rise, or only fall, with it.
    #: None for a learner whose constraints are its own.
    constraint: int | None
    missing: float | None = None
    #: The 5%, 50% and 95% points of a number, or of a date in seconds.
    quantiles: tuple[float, ...] = ()
    commonest: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelReport(HasPage):
    """A model's purpose, quality, training, columns, drivers and threshold.

    `judged_on` says whose figures `evaluation`, `ks`, `gini` and `gains` are: "table", "held-out
    rows", or None if there were neither. `drivers_from` is "table", or "distributions" for rows
    that were drawn column by column, or None for a learner that can't be explained.
    """

    purpose: str | None
    pos_label: Any
    learner: str
    judged_on: str | None
    evaluation: Evaluation | None
    ks: float | None
    gini: float | None
    gains: tuple[Band, ...]
    threshold: float | None
    #: What the threshold did on the held-out rows that chose it.
    held_out_decision: Decision | None
    training: dict[str, Any]
    columns: tuple[ColumnRead, ...]
    drivers_from: str | None
    drivers: tuple[Driver, ...]
    odds_ratios: OddsRatios | None
    versions: dict[str, str]
    seed: int | None
    recalibrations: tuple[Recalibration, ...]
    findings: tuple[Finding, ...]

    def _text(self) -> str:
        lines = [f"Report on a {self.learner} model, event {self.pos_label!r}"]
        if self.evaluation is not None:
            lines.append(
                evaluation_text(self.evaluation, METRICS if self.judged_on == TABLE else QUALITY)
            )
            lines.append(f"KS {self.ks:.3f}, Gini {self.gini:.3f}")
        if self.drivers:
            main = (f"{each.name} {each.importance:.0%}" for each in self.drivers if each.effects)
            lines.append(f"Main columns: {', '.join(main)}")
        return "\n".join(lines)
