"""Recording which of its checks a fit was able to run."""

from rareodds._features.screening import obstacle_to_finding_ids, obstacle_to_finding_leaks
from rareodds._models.fit_checks import FEATURES, LEAKS, SELF_CHECK, FitChecks
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.scoring import Scoring


def checks_run(run: TrainingRun, scoring: Scoring) -> FitChecks:
    """Return the record of the fit that trained this run and ships this scoring."""
    X, rows, schema = run.sample.X, run.sample.population, run.training_set.schema
    return FitChecks(
        {
            LEAKS: obstacle_to_finding_leaks(X, rows, schema),
            FEATURES: obstacle_to_finding_ids(X, rows, schema),
            SELF_CHECK: "The model has no calibration." if scoring.curve is None else None,
        }
    )
