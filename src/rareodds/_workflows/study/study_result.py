"""What `study` returns. It is apart from the fitting, so that showing it needs no scikit-learn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from rareodds._core.pending import PendingCounts
from rareodds._core.thresholds.decision import Decision, threshold_text_of
from rareodds._support.findings.finding import Finding
from rareodds._support.results import figure_text, hidden_field, text_table
from rareodds._support.types import Array, Bools, Floats, Ints
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.page import HasPage

if TYPE_CHECKING:
    from rareodds._models.estimators.classifier import DownsampledClassifier  # noqa: F401

#: The version of the layout of a study's or a sweep's ``summary.json``.
FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Variant(Evaluation):
    """One way to sample and calibrate, judged on the test rows.

    It has every field of an `Evaluation`. Its `decision` is at the threshold that was chosen on the
    training rows.

    Attributes
    ----------
    at_half : Decision
        What a threshold of 0.5 does.
    at_thresholds : tuple of Decision
        What each of the fixed thresholds that were asked for does.
    train_rows : int
        The number of rows in its sample.
    keep_rate : float
        The share of the population's negatives that the sample holds.
    fit_seconds : float
        The time that it took to sample, train and calibrate.
    """

    at_half: Decision
    at_thresholds: tuple[Decision, ...]
    train_rows: int
    keep_rate: float
    fit_seconds: float


_Variant = TypeVar("_Variant")
_Estimator = TypeVar("_Estimator")


@dataclass(frozen=True, repr=False)
class StudyOf(HasPage, Generic[_Variant, _Estimator]):
    """The fields that a study of labels and one of counts share. `Study` describes them."""

    format_version: int
    pos_label: Any
    rows: dict[str, int]
    settings: dict[str, Any]
    recommended: str
    variants: dict[str, _Variant]
    differences: tuple[Difference, ...]
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None
    full_fit_seconds: float | None = None
    models: dict[str, _Estimator] = hidden_field()
    predictions: dict[str, Floats] = hidden_field()
    test_indices: Ints = hidden_field()

    def _test_columns(self) -> dict[str, Array]:
        """Return each test row's outcome and every variant's prediction, by their columns."""
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Study(StudyOf[Variant, "DownsampledClassifier"]):
    """Every variant's results on the test rows. `study` returns it.

    Attributes
    ----------
    format_version : int
        The version of the layout of ``to_dict``.
    pos_label : label
        The event's label.
    rows : dict
        The numbers of rows: "train", "test", "train_positives", "test_positives", and "unused" for
        those in the gap or past the end.
    settings : dict
        The learner, the sample budget, the calibration, the rule, the test rows and the seed.
    recommended : str
        The variant to use. It is fixed beforehand and not chosen on the test rows: "informed" where
        a pilot could be used, and else "recalibrated".
    variants : dict
        Each variant's results, by its name. They are an `Evaluation` with a few more fields.
    differences : tuple of Difference
        Paired differences between each variant and the recommended one, and between "corrected"
        and "recalibrated".
    findings : tuple of Finding
        What you should know about this result.
    pending : PendingCounts or None
        With a gap, the ``rows`` that were set aside before the split, and the ``events`` among
        them. They are not counted in `rows`.
    full_fit_seconds : float or None
        The time of one fit of the learner on all rows, without the folds and the curve. It is None
        with `skip_full`.
    models : dict
        Each variant's fitted `DownsampledClassifier`.
    predictions : dict
        Each variant's probabilities for the test rows.
    test_indices : array of int
        The test rows' positions, in X or in the separate test table.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> result = ro.study(X, y, ro.Logistic(), keep=0.1, skip_full=True, random_state=0)
    >>> list(result.variants)
    ['downsampled', 'corrected', 'recalibrated', 'informed']
    >>> model = result.models[result.recommended]
    """

    _test_events: Bools = hidden_field()

    def _test_columns(self) -> dict[str, Array]:
        return {"event": self._test_events.astype(np.int8), **self.predictions}

    def _text(self) -> str:
        title = (
            f"Study of {self.rows['train']:,} training rows and {self.rows['test']:,} test rows. "
            f"The event is {self.pos_label!r}."
        )
        return "\n".join([title, _overview_table(self.variants)])


def columns_of_test_rows(study: StudyOf[Any, Any]) -> dict[str, Array]:
    """Return the outcome of each of the rows at `test_indices`, and every variant's prediction."""
    return study._test_columns()  # noqa: SLF001


def events_of_test_rows(study: Study) -> Bools:
    """Return whether each of the rows at `test_indices` is an event."""
    return study._test_events  # noqa: SLF001


def _overview_table(variants: dict[str, Variant]) -> str:
    """Write a table with a line for each variant."""
    header = [
        "variant",
        "rows",
        "seconds",
        "log loss",
        "predicted/observed",
        "slope",
        "threshold",
        "F1",
    ]
    lines = []
    for name, variant in variants.items():
        line = [
            name,
            f"{variant.train_rows:,}",
            f"{variant.fit_seconds:.1f}",
            f"{variant.log_loss:#.4g}",
            f"{variant.predicted_over_observed:.2f}",
            figure_text(variant.calibration_slope, ".2f"),
            threshold_text_of(variant.decision),
            f"{variant.decision.f1:.3f}",
        ]
        lines.append(line)
    return text_table(header, lines)
