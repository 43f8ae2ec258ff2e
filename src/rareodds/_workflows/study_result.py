"""What a study returns. Showing it takes no scikit-learn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rareodds._core.decision import Decision
from rareodds._core.results import Finding, text_table, unlisted
from rareodds._core.types import Bools, Floats, Ints
from rareodds._workflows.comparison import Difference
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.page import HasPage

if TYPE_CHECKING:
    from rareodds._models.classifier import DownsampledClassifier


@dataclass(frozen=True, repr=False, kw_only=True)
class Variant(Evaluation):
    """One way to train, judged on the test rows.

    `decision` is at the threshold that was chosen on the training side, `at_half` at 0.5, and
    `at_thresholds` at those that were asked for.
    """

    at_half: Decision
    at_thresholds: tuple[Decision, ...]
    train_rows: int
    keep_rate: float
    fit_seconds: float


@dataclass(frozen=True, repr=False)
class Study(HasPage):
    """Every variant's results on the test rows.

    `recommended` is fixed beforehand and not chosen on the test rows: "informed" where a pilot
    could be used, and else "recalibrated". `models` holds the fitted classifiers, and
    `predictions` their probabilities for the rows at `test_indices`. `full_fit_seconds` is the
    time of one fit of the learner on all rows, without the folds and the curve.
    """

    format_version: int
    pos_label: Any
    rows: dict[str, int]
    settings: dict[str, Any]
    recommended: str
    variants: dict[str, Variant]
    differences: tuple[Difference, ...]
    findings: tuple[Finding, ...]
    full_fit_seconds: float | None = None
    models: dict[str, "DownsampledClassifier"] = unlisted()
    predictions: dict[str, Floats] = unlisted()
    test_indices: Ints = unlisted()
    _test_events: Bools = unlisted()

    def _text(self) -> str:
        title = (
            f"Study of {self.rows['train']:,} training and {self.rows['test']:,} test rows, "
            f"event {self.pos_label!r}"
        )
        return "\n".join([title, text_table(*overview(self))])


def events_of_test_rows(study: Study) -> Bools:
    """Whether each of the rows at `test_indices` is an event."""
    return study._test_events  # noqa: SLF001


def overview(study: Study) -> tuple[list[str], list[list[str]]]:
    """The short table of a study, as text."""
    header = ["variant", "rows", "fit s", "log loss", "pred/obs", "slope", "threshold", "F1"]
    lines = [
        [
            name,
            f"{v.train_rows:,}",
            f"{v.fit_seconds:.1f}",
            f"{v.log_loss:#.4g}",
            f"{v.predicted_over_observed:.2f}",
            f"{v.calibration_slope:.2f}",
            "by row" if v.decision.threshold is None else f"{v.decision.threshold:#.3g}",
            f"{v.decision.f1:.3f}",
        ]
        for name, v in study.variants.items()
    ]
    return header, lines
