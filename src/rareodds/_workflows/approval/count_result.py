"""What `model_report` returns for a model of counts."""

from dataclasses import dataclass

from rareodds._workflows.approval.result import TABLE, ReportOfModel
from rareodds._workflows.evaluation.counts.bands import CountSegment
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.measuring import summary_text
from rareodds._workflows.evaluation.subgroups.text import with_subgroups
from rareodds._workflows.explanation.rate_ratios import RateRatios, base_rate_in_words


@dataclass(frozen=True, repr=False, kw_only=True)
class CountModelReport(ReportOfModel):
    """A count model's purpose, quality, training and columns. `model_report` returns it.

    Attributes
    ----------
    purpose, learner, columns, versions, seed, recalibrations, findings, pending
        As in a `ModelReport`.
    date, model_file, table, drift, checks, limits, titles
        As in a `ModelReport` too.
    pos_label : None
        No one label is the event.
    judged_on : {"table", "held-out rows", None}
        The rows on which `evaluation` was measured. It is None if there were neither.
    evaluation : CountEvaluation or None
        The deviance, the Gini index, and actual against expected overall and in parts.
    by_exposure : tuple of CountSegment
        Actual against expected events in ranges of the exposure, on the same rows. The model takes
        the events to be in proportion to it. It is empty if all rows have the same exposure.
    training : dict
        How the model was trained. Its "positives" are the rows with events, and its "events" and
        "exposure" are the totals of the training table.
    has_exposure : bool
        Whether the model was fitted with an exposure. If not, a rate is for one row.
    drivers_from : {"table", "distributions", None}
        The rows on which the drivers were measured, as in a `ModelReport`.
    drivers : tuple of Driver
        Each column's importance, with the most important first. Contributions are on the
        logarithm of the rate.
    rate_ratios : RateRatios or None
        The base rate and the rate ratios, if the model is a Poisson regression.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X, years = rng.standard_normal((8000, 1)), rng.uniform(0.1, 1, 8000)
    >>> claims = rng.poisson(years * np.exp(0.5 * X[:, 0] - 2.5))
    >>> model = ro.DownsampledRegressor(ro.Poisson(), random_state=0).fit(X, claims, years)
    >>> report = ro.model_report(model)
    >>> report.judged_on, [term.name for term in report.rate_ratios.terms]
    ('held-out rows', ['x0'])
    """

    evaluation: CountEvaluation | None
    by_exposure: tuple[CountSegment, ...]
    has_exposure: bool
    rate_ratios: RateRatios | None

    def _text(self) -> str:
        lines = [f"Report on a {self.learner} model of counts."]
        if self.evaluation is not None:
            # The level was set on the held-out rows, so their calibration would flatter it.
            lines.append(summary_text(self.evaluation, with_calibration=self.judged_on == TABLE))
        if self.rate_ratios is not None:
            lines.append(base_rate_in_words(self.rate_ratios, self.titles))
        text = "\n".join([*lines, *self._closing_lines()])
        return text if self.evaluation is None else with_subgroups(text, self.evaluation.subgroups)
