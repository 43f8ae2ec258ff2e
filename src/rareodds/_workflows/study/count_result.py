"""What `study` returns for counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rareodds._core.rows import Rows
from rareodds._support.results import figure_text, hidden_field, text_table
from rareodds._support.types import Array
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.study.study_result import StudyOf

if TYPE_CHECKING:
    from rareodds._models.estimators.regressor import DownsampledRegressor  # noqa: F401


@dataclass(frozen=True, repr=False, kw_only=True)
class CountVariant(CountEvaluation):
    """One way to sample counts, judged on the test rows. It has every field of a `CountEvaluation`.

    Attributes
    ----------
    train_rows : int
        The number of rows in its sample.
    keep_rate : float
        The share of the population's zeros that the sample holds.
    fit_seconds : float
        The time that it took to sample, train and calibrate.
    """

    train_rows: int
    keep_rate: float
    fit_seconds: float


@dataclass(frozen=True, repr=False)
class CountStudy(StudyOf[CountVariant, "DownsampledRegressor"]):
    """Every variant's results on the test rows. `study` returns it for counts.

    Attributes
    ----------
    format_version : int
        The version of the layout of ``to_dict``.
    pos_label : None
        No one label is the event.
    rows : dict
        The numbers of rows: "train" and "test", "train_positives" and "test_positives" for those
        with events, and "unused" for those in the gap or past the end.
    settings : dict
        The learner, the sample budget, the test rows and the seed.
    recommended : str
        The variant to use. It is fixed beforehand and not chosen on the test rows: "informed" where
        a pilot could be used, and else "uniform".
    variants : dict
        Each variant's results, which are a `CountEvaluation` with a few more fields. "full" is
        fitted on all rows, and "uniform" and "informed" on such samples. "downsampled" takes the
        uniform sample for the whole population, so its rates are too high.
    differences : tuple of Difference
        Paired differences between each variant and the recommended one, in "deviance" and "gini".
    findings : tuple of Finding
        What you should know about this result.
    pending : PendingCounts or None
        With a gap, the rows that were set aside before the split. They are not counted in `rows`.
    full_fit_seconds : float or None
        The time of one fit of the learner on all rows, without the folds and the curve. It is None
        with `skip_full`.
    models : dict
        Each variant's fitted `DownsampledRegressor`.
    predictions : dict
        Each variant's rates for the test rows, for one unit of exposure.
    test_indices : array of int
        The test rows' positions, in X or in the separate test table.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X, years = rng.standard_normal((8000, 1)), rng.uniform(0.1, 1, 8000)
    >>> claims = rng.poisson(years * np.exp(0.5 * X[:, 0] - 2.5))
    >>> result = ro.study(X, claims, ro.Poisson(), exposure=years, keep=0.1, random_state=0)
    >>> {name: round(each.predicted_over_observed) for name, each in result.variants.items()}
    {'full': 1, 'downsampled': 6, 'uniform': 1, 'informed': 1}
    """

    _test_rows: Rows = hidden_field()

    def _test_columns(self) -> dict[str, Array]:
        rows = self._test_rows
        assert rows.exposure is not None
        columns: dict[str, Array] = {"count": rows.outcome.astype(np.int64)}
        columns["exposure"] = rows.exposure
        for name, rate in self.predictions.items():
            columns |= {f"{name}_rate": rate, f"{name}_expected": rows.times_exposure(rate)}
        return columns

    def _text(self) -> str:
        title = (
            f"Study of counts in {self.rows['train']:,} training rows and {self.rows['test']:,} "
            "test rows."
        )
        header = ["variant", "rows", "seconds", "deviance", "explained", "actual/expected"]
        lines = [
            [
                name,
                f"{variant.train_rows:,}",
                f"{variant.fit_seconds:.1f}",
                f"{variant.deviance:#.4g}",
                f"{variant.deviance_explained:z.1%}",
                f"{variant.actual_over_expected:.2f}",
                figure_text(variant.calibration_slope, ".2f"),
                f"{variant.gini:.3f}",
            ]
            for name, variant in self.variants.items()
        ]
        return "\n".join([title, text_table([*header, "slope", "Gini"], lines)])
