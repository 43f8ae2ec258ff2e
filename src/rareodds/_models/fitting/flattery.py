"""Telling whether folds in time flatter a learner.

A member of such folds learns from the rows before and after those that it holds out. New rows will
have no such neighbours. So the members are compared with a trial, which learnt from earlier rows
alone. If they do clearly better on the latest rows, there are three explanations:

- Something new began in those rows, and only the members have learnt it. Their scores are honest.
- Things change all the time, so that the newest rows are always the best to learn from. The
  members are the better model, but their scores promise more than new rows will keep.
- The members recognise rows, as where one customer's label repeats from month to month. If new rows
  are of other customers, that is of no use, and nothing tells how the members will score them.

An older trial tells them apart. The first kind of lead was not there in the period that it holds
out. With the second kind, it does clearly worse on the latest rows than the newer trial does.
"""

from rareodds._core.rows import Rows
from rareodds._models.fitting.log_ratio import LogRatio
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._support.types import Bools, Floats

# A lead of less than this share of the log loss would move no curve or threshold much.
_MIN_LEAD = 0.01
# Chance gives a lead of so many standard errors about once in twenty times.
_STANDARD_ERRORS = 1.65
# A lead recurs if the period before shows this share of it. The trial on that period has fewer rows
# to learn from than the members, which gives them a small lead in any case.
_MIN_RECURRING_SHARE = 0.5
# A smaller lead than this is no reason to give up learning from the latest rows.
_MIN_LEAD_BY_RECOGNITION = 0.05
# Newer rows are worth learning from if they give a trial this share of the lead. They gave more
# than the whole lead on tables that change, and under a third of it where labels only repeat.
_MIN_SHARE_FROM_NEWER_ROWS = 0.5
# So they are if they lower its log loss by this much, as where the same customers come again.
_LARGE_GAIN_FROM_NEWER_ROWS = 0.05


def lead_over(run: TrainingRun, other: TrainingRun, held_out: Bools) -> LogRatio:
    """Return the other run's log loss over this one's, on rows that both have held out."""
    compared = held_out & run.may_fit_curve
    scores = run.scores_at(compared)
    groups = run.sample.rows.take(compared).groups
    rows = Rows(scores.y, scores.weight, groups=groups)
    return LogRatio.of(_losses(other, compared), _losses(run, compared), rows)


def is_clear(lead: LogRatio) -> bool:
    """Whether a lead is large enough to matter, and larger than chance explains."""
    return lead.log_ratio > max(_MIN_LEAD, _STANDARD_ERRORS * lead.standard_error)


def recurs(lead: LogRatio, earlier_lead: LogRatio) -> bool:
    """Whether the lead on the latest rows was there in the period before them too."""
    return earlier_lead.log_ratio > _MIN_RECURRING_SHARE * lead.log_ratio


def is_by_recognition(lead: LogRatio, earlier_lead: LogRatio, newer_trials_lead: LogRatio) -> bool:
    """Whether a lead is large and lasting, although a newer trial gains little on an older one."""
    is_large_and_lasting = lead.log_ratio > _MIN_LEAD_BY_RECOGNITION and is_clear(earlier_lead)
    worthwhile_gain = min(_MIN_SHARE_FROM_NEWER_ROWS * lead.log_ratio, _LARGE_GAIN_FROM_NEWER_ROWS)
    return is_large_and_lasting and newer_trials_lead.log_ratio < worthwhile_gain


def _losses(run: TrainingRun, selection: Bools) -> Floats:
    """Return some rows' losses under the straight curve that suits their held-out scores best."""
    scores = run.scores_at(selection)
    curve = run.family.fit_curve(scores, "platt", in_any_unit=not run.learner.gives_probabilities)
    return run.family.losses_in_sample(scores, curve)
