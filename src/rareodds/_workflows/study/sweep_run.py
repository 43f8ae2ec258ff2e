"""Carrying out a sweep: the repeated fits at one keep rate, and the point that sums them up."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from rareodds._core.metrics import estimates, intervals, rate_metrics
from rareodds._core.metrics.intervals import Estimate, Interval, VarianceEstimator
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.rate_order import RateOrder, log_of
from rareodds._core.sampling import SampleBudget
from rareodds._learners.protocol import Learner
from rareodds._models.fitting.fit import finish
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.finding import Finding
from rareodds._support.progress import silent
from rareodds._support.types import Floats
from rareodds._workflows.study.sweep_result import OF_COUNTS, OF_LABELS, AnyPoint
from rareodds._workflows.study.train_test import TrainTestSplit

# A sweep reports no calibration intercept or slope, so it saves the time to fit them.
_NO_CALIBRATION_LINE = estimates.CalibrationLine(np.nan, np.nan, np.nan)
# scikit-learn takes only seeds below this.
_SEED_LIMIT = 2**32
# A 95% interval reaches so many standard errors to each side.
_NORMAL_QUANTILE = 1.96


@dataclass(frozen=True, kw_only=True)
class RepeatedFits:
    """What the fits at one keep rate, each with a seed of its own, gave on the test rows."""

    sampling: str
    keep: float
    #: The time of each fit.
    seconds: list[float]
    #: For each metric, its value in each fit.
    values: dict[str, list[float]]
    #: For each metric, its derivative by each test row's weight, averaged over the fits.
    derivatives: dict[str, Floats]
    #: These two are those of the last fit.
    train_rows: int
    findings: list[Finding]

    def mean(self, metric: str) -> float:
        """Return a metric's mean over the fits."""
        return float(np.mean(self.values[metric]))


class SweepRun:
    """Fits models on the training rows, and measures them on the test rows."""

    def __init__(
        self, learner: Learner, settings: FitSettings, split: TrainTestSplit, repeats: int
    ) -> None:
        self._learner = learner
        self._settings = settings
        self._split = split
        self._repeats = repeats
        self._variance = VarianceEstimator(split.test_rows)
        self._terms, self._measure = OF_LABELS, _measure_probabilities
        if split.labels.family == "poisson":
            self._terms, self._measure = OF_COUNTS, _measure_rates

    def fit_repeatedly(self, sampling: str, keep: float) -> RepeatedFits:
        """Fit and measure a model in each repeat. `sampling` is "full", "uniform" or "informed"."""
        split = self._split
        seconds = []
        values: dict[str, list[float]] = {metric: [] for metric in self._terms.metrics}
        derivatives = {metric: np.zeros(len(split.test_rows)) for metric in self._terms.metrics}
        for repeat in range(self._repeats):
            step = f"{sampling}, keep {keep:g}: fit {repeat + 1} of {self._repeats}"
            self._settings.progress(step)
            settings = self._settings_for(sampling, keep, repeat)
            start = perf_counter()
            uncalibrated = split.train(self._learner, settings)
            model = finish(uncalibrated, settings).model
            seconds.append(perf_counter() - start)

            ranked = split.ranked_test_rows(model.scoring.predictions(split.X_test))
            for metric, estimate in self._measure(ranked).items():
                values[metric].append(estimate.value)
                derivatives[metric] += estimate.derivative / self._repeats
        return RepeatedFits(
            sampling=sampling,
            keep=keep,
            seconds=seconds,
            values=values,
            derivatives=derivatives,
            train_rows=len(model.training.sample_indices),
            findings=uncalibrated.findings,
        )

    def _settings_for(self, sampling: str, keep: float, repeat: int) -> FitSettings:
        """Return the settings of one fit. A repeat has the same seed at every keep rate."""
        return replace(
            self._settings,
            budget=SampleBudget(keep),
            # "auto" falls back to a uniform sample where no pilot can be used.
            sampling="auto" if sampling == "informed" else "uniform",
            seed=(self._settings.seed + repeat) % _SEED_LIMIT,
            progress=silent,
        )

    def point(self, fits: RepeatedFits, reference: RepeatedFits) -> AnyPoint:
        """Average the fits, and compare their loss with the reference's."""
        interval_of = {
            metric: self._interval(fits.mean(metric), fits.derivatives[metric], fits.values[metric])
            for metric in self._terms.metrics
        }
        loss, interval_of["loss"] = self._relative_loss(fits, reference)
        interval_of["fit_seconds"] = min(fits.seconds), max(fits.seconds)
        means = {metric: fits.mean(metric) for metric in self._terms.metrics}
        return self._terms.point_type(
            sampling=fits.sampling,
            keep=fits.keep,
            train_rows=fits.train_rows,
            **means,
            loss=loss,
            fit_seconds=float(np.median(fits.seconds)),
            intervals=interval_of,
        )

    def _relative_loss(self, fits: RepeatedFits, reference: RepeatedFits) -> tuple[float, Interval]:
        """Return the share by which the loss exceeds the reference's, and a paired interval."""
        metric = self._terms.loss
        reference_loss = reference.mean(metric)
        ratio = fits.mean(metric) / reference_loss
        # This is the quotient rule. It cancels the luck of the test rows, which both sides share.
        numerator = fits.derivatives[metric] - ratio * reference.derivatives[metric]
        ratio_derivative = numerator / reference_loss
        ratio_by_repeat = np.divide(fits.values[metric], reference.values[metric])
        loss = ratio - 1
        return loss, self._interval(loss, ratio_derivative, ratio_by_repeat)

    def _interval(
        self, value: float, derivative: Floats, by_repeat: list[float] | Floats
    ) -> Interval:
        """Return an interval that allows for the luck of the test rows and for that of the fits."""
        variance_from_fits = 0.0
        if self._repeats > 1:
            variance_from_fits = float(np.var(by_repeat, ddof=1)) / self._repeats
        half_width_from_rows = self._variance.half_width(derivative)
        squared_half_width = half_width_from_rows**2 + _NORMAL_QUANTILE**2 * variance_from_fits
        half_width = float(np.sqrt(squared_half_width))
        return value - half_width, value + half_width


def _measure_probabilities(ranked: RankedRows) -> dict[str, Estimate]:
    values = estimates.point_metrics(ranked.ranking, _NO_CALIBRATION_LINE)
    return {
        metric: Estimate(values[metric], derivative)
        for metric, derivative in intervals.derivatives(ranked, values, line=None)
        if metric in OF_LABELS.metrics
    }


def _measure_rates(ranked: RankedRows) -> dict[str, Estimate]:
    deviance = rate_metrics.mean_deviance(ranked.rows, ranked.p)
    return {
        "deviance": deviance,
        "deviance_explained": rate_metrics.deviance_explained(ranked.rows, deviance),
        "gini": RateOrder.of(ranked.rows, log_of(ranked.p)).gini(),
    }
