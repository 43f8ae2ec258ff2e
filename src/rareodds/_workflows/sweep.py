"""The sweep: quality and time against the keep rate."""

import time as clock
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks, intervals, metrics
from rareodds._core.errors import InputError
from rareodds._core.intervals import Interval, Spread
from rareodds._core.progress import silent
from rareodds._core.results import Finding
from rareodds._core.sampling import Budget
from rareodds._core.types import Floats
from rareodds._learners.protocol import Learner
from rareodds._learners.registry import as_learner
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitting import finish
from rareodds._sampling.settings import Settings
from rareodds._workflows.holdout import Holdout, HoldoutPlan, hold_out
from rareodds._workflows.study import FORMAT_VERSION
from rareodds._workflows.sweep_result import Sweep, SweepPoint

_KEEPS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
_MEASURED = ("log_loss", "average_precision")


def sweep(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    keep: Sequence[float] | None = None,
    tolerance: float = 0.02,
    repeats: int = 3,
    skip_full: bool = False,
    test_size: float | None = None,
    test: Any = None,
    test_keep_rate: Any = None,
    test_from: Any = None,
    until: Any = None,
    gap: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Sweep:
    """Find the smallest keep rate that loses little, with uniform and with informed sampling.

    Every model is recalibrated. Parameters not listed here are those of `study`. The rate is
    chosen on the rows that are set aside, so keep other rows for a final test.

    Parameters
    ----------
    keep : list of float, optional
        The rates to try. By default from 0.3 down in steps of about 3, as far as makes sense.
    tolerance : float
        The share by which the log loss may exceed the reference's.
    repeats : int
        Fits at each rate, with different samples.
    skip_full : bool
        Take the largest rate as the reference, and not all rows.
    """
    checks.positive(tolerance, "tolerance")
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise InputError(f"repeats can't be {repeats!r}.", "Give a whole number of 1 or more.")
    template = DownsampledClassifier(
        estimator, threshold=0.5, cv=cv, gap=gap, n_jobs=n_jobs, random_state=random_state
    )
    settings = Settings.of(template, progress or silent)
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    plan = HoldoutPlan(test_size, test, test_from, until, test_keep_rate)
    holdout = hold_out(X, y, plan, settings, pos_label=pos_label, **given)
    rates = _rates(keep, holdout)
    learner = as_learner(estimator)
    sweeper = _Sweeper(learner, settings, holdout, int(repeats), Spread(holdout.test))
    base = sweeper.run("informed", rates[-1]) if skip_full else sweeper.run("full", 1.0)
    reference = sweeper.point(base, base)
    tried = [(kind, rate) for kind in ("uniform", "informed") for rate in rates]
    points, findings = [], [*base.findings, *holdout.findings()]
    for kind, rate in tried[: len(tried) - skip_full]:
        runs = sweeper.run(kind, rate)
        findings += [f for f in runs.findings if f.code == "uniform_fallback"]
        points.append(sweeper.point(runs, base))
    best = _smallest(points, tolerance)
    described = {"learner": learner.name, "test": holdout.how, "repeats": repeats}
    return Sweep(
        format_version=FORMAT_VERSION,
        pos_label=holdout.labels.positive,
        rows=holdout.sizes(),
        settings=described | {"seed": settings.seed},
        tolerance=tolerance,
        reference=reference,
        points=tuple(points),
        recommended=best,
        conclusion=_conclusion(best, reference, tolerance),
        findings=tuple(dict.fromkeys(findings)),
    )


def _rates(keep: Sequence[float] | None, holdout: Holdout) -> list[float]:
    if keep is not None:
        asked = {checks.share(rate, "keep", closed=True) for rate in np.atleast_1d(keep)}
        if not asked - {1.0}:
            raise InputError("There is no keep rate below 1 to try.", "Give one, such as 0.1.")
        return sorted(asked - {1.0})
    events = holdout.rows.positives
    others = len(holdout.rows) - events
    return [rate for rate in _KEEPS if rate * others >= max(100, events / 4)] or [0.5]


@dataclass(frozen=True)
class _Runs:
    sampling: str
    keep: float
    train_rows: int
    seconds: list[float]
    #: Each metric in each repeat, and its derivatives by the test rows, averaged over the repeats.
    values: dict[str, list[float]]
    derivatives: dict[str, Floats]
    findings: list[Finding]


@dataclass(frozen=True)
class _Sweeper:
    learner: Learner
    settings: Settings
    holdout: Holdout
    repeats: int
    spread: Spread

    def run(self, sampling: str, keep: float) -> _Runs:
        holdout, seconds = self.holdout, []
        values: dict[str, list[float]] = {name: [] for name in _MEASURED}
        derivatives = {name: np.zeros(len(holdout.test)) for name in _MEASURED}
        for repeat in range(self.repeats):
            self.settings.progress(f"{sampling}, keep {keep:g}: fit {repeat + 1} of {self.repeats}")
            settings = replace(
                self.settings,
                budget=Budget(keep),
                sampling="auto" if sampling == "informed" else "uniform",
                seed=(self.settings.seed + repeat) % 2**32,
                progress=silent,
            )
            start = clock.perf_counter()
            uncalibrated, _ = holdout.train(self.learner, settings)
            model = finish(uncalibrated, settings).model
            seconds.append(clock.perf_counter() - start)
            scored = holdout.scored(model.event_probability(holdout.X_test))
            point = metrics.point_metrics(scored.ranking, metrics.Line(np.nan, np.nan, np.nan))
            for name, derivative in intervals.derivatives(scored, point, None):
                if name in _MEASURED:
                    values[name].append(point[name])
                    derivatives[name] += derivative / self.repeats
        return _Runs(
            sampling=sampling,
            keep=keep,
            train_rows=len(model.sample_indices),
            seconds=seconds,
            values=values,
            derivatives=derivatives,
            findings=uncalibrated.findings,
        )

    def point(self, runs: _Runs, base: _Runs) -> SweepPoint:
        means = {name: float(np.mean(runs.values[name])) for name in _MEASURED}
        bounds = {
            name: self._around(means[name], runs.derivatives[name], runs.values[name])
            for name in _MEASURED
        }
        level = float(np.mean(base.values["log_loss"]))
        ratio = means["log_loss"] / level
        paired = (runs.derivatives["log_loss"] - ratio * base.derivatives["log_loss"]) / level
        each = np.divide(runs.values["log_loss"], base.values["log_loss"])
        bounds["loss"] = self._around(ratio - 1, paired, each)
        bounds["fit_seconds"] = min(runs.seconds), max(runs.seconds)
        return SweepPoint(
            sampling=runs.sampling,
            keep=runs.keep,
            train_rows=runs.train_rows,
            log_loss=means["log_loss"],
            average_precision=means["average_precision"],
            loss=ratio - 1,
            fit_seconds=float(np.median(runs.seconds)),
            intervals=bounds,
        )

    def _around(self, value: float, derivative: Floats, repeats: Any) -> Interval:
        """An interval that allows for the test rows and for the luck of the sample."""
        luck = np.var(repeats, ddof=1) / self.repeats if self.repeats > 1 else 0.0
        half = float(np.sqrt(self.spread.half_width(derivative) ** 2 + 1.96**2 * luck))
        return value - half, value + half


def _smallest(points: list[SweepPoint], tolerance: float) -> SweepPoint | None:
    """A rate counts only if the larger ones pass too, so that one lucky fit can't decide."""
    passing = [
        point
        for point in points
        if all(
            p.loss < tolerance
            for p in points
            if p.sampling == point.sampling and p.keep >= point.keep
        )
    ]
    return min(passing, key=lambda point: (point.keep, point.loss), default=None)


def _conclusion(best: SweepPoint | None, reference: SweepPoint, tolerance: float) -> str:
    whole = reference.keep == 1
    against = "all rows" if whole else f"keeping {100 * reference.keep:.3g}%"
    limit = f"{100 * tolerance:g}% in log loss against {against}"
    if best is None:
        further = "" if whole else " any further"
        return f"Don't sample{further}: no rate tried reliably loses less than {limit}."
    low, high = best.intervals["loss"]
    speed = reference.fit_seconds / best.fit_seconds
    return (
        f"Keep {100 * best.keep:.3g}% of the negatives, with {best.sampling} sampling: it is the "
        f"smallest rate that loses less than {limit} ({best.loss:+z.1%}, 95% interval {low:+z.1%} "
        f"to {high:+z.1%}), and it fits {speed:.1f} times as fast."
    )


def of_whole_table(result: Sweep, thinned: float) -> Sweep:
    """Restate the rates of a sweep that was given only a share of a table's negatives."""
    scaled = {id(p): replace(p, keep=p.keep * thinned) for p in (*result.points, result.reference)}
    best, reference = scaled.get(id(result.recommended)), scaled[id(result.reference)]
    return replace(
        result,
        reference=reference,
        points=tuple(scaled[id(point)] for point in result.points),
        recommended=best,
        conclusion=_conclusion(best, reference, result.tolerance),
    )
