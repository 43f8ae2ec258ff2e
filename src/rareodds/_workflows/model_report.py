"""All that the person who must approve a model needs to know of it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.decision import Scored, decide
from rareodds._core.errors import InputError
from rareodds._core.gains import bands, ks_statistic
from rareodds._core.labels import refuse_other_class
from rareodds._core.rules import MaxAlerts, rule_columns
from rareodds._core.types import Floats
from rareodds._features import frames
from rareodds._features.gaps import quietly
from rareodds._features.profile import ColumnProfile, drawn_rows, profiles_of
from rareodds._learners.builtin import BuiltinClassifier
from rareodds._learners.monotone import read_directions
from rareodds._models.attribution import explainers_of
from rareodds._models.diagnosis import seen_before, uncalibrated
from rareodds._models.fitted import FittedModel
from rareodds._models.views import Estimator, model_of
from rareodds._workflows.drivers import ROWS, WeightedRows, drivers_of
from rareodds._workflows.evaluation import METRICS, Evaluation, measure
from rareodds._workflows.explanation import baseline_findings
from rareodds._workflows.findings import as_drift
from rareodds._workflows.judging import EvaluationSet
from rareodds._workflows.odds_ratios import ratios_of
from rareodds._workflows.report_result import HELD_OUT, TABLE, ColumnRead, ModelReport


def model_report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    by: Any = None,
    purpose: str | None = None,
) -> ModelReport:
    """Describe and judge a fitted classifier. ``to_html`` writes the page to approve it by.

    Parameters
    ----------
    model : DownsampledClassifier, BoostedTrees, Forest or Logistic
    X, y : optional
        Rows that the model has not seen, and their labels. Without y, the figures are those of
        the held-out rows of its fit.
    keep_rate, sample_weight, groups, time : optional
        What else is known of those rows, as in `evaluate`.
    pos_label : label, optional
        The event's label in y, if it is spelled otherwise than in training.
    by : array-like or column name, optional
        Segments or dates, for a table of calibration in each.
    purpose : str, optional
        What the model is for, in your words.
    """
    fitted = classifier_of(model)
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    if y is None and (named := [k for k, v in (given | {"by": by}).items() if v is not None]):
        raise InputError(f"{named[0]} describes labelled rows.", "Pass X and y too, or drop it.")
    if X is None:
        if y is not None:
            raise InputError("model_report got y without X.", "Pass both.")
        return report_on(model, None, None, purpose)
    X = frames.indexable(X)
    weight, judged = np.ones(frames.count_rows(X)), None
    if y is not None:
        refuse_other_class(fitted.labels, pos_label)
        by = frames.named_columns(X, [by]).get(by, by) if isinstance(by, str) else by
        event = fitted.labels.positive if pos_label is None else pos_label
        judged = judge(fitted, fitted.event_probability(X), y, X, by, pos_label=event, **given)
        weight = judged[0].rows.population_weight()
    return report_on(model, judged, WeightedRows(X, weight), purpose)


def classifier_of(estimator: Any) -> FittedModel:
    """The model, if it is one that can be reported on."""
    if not isinstance(estimator, Estimator) or model_of(estimator).given_scores is not None:
        raise InputError(
            f"This {type(estimator).__name__} has no model report, which is for our classifiers.",
            "Pass the one that it holds, or judge its probabilities with rareodds.evaluate.",
            cli="Run predict, and then evaluate on its output.",
        )
    return model_of(estimator).settled()


def judge(
    model: FittedModel, p: Floats, y: Any, X: Any, by: Any, **given: Any
) -> tuple[Scored, Evaluation]:
    """Evaluate the probabilities at the model's own threshold. X holds what its rule reads."""
    rule = model.rule
    timeless = given["time"] is None and not frames.named_columns(X, rule_columns(rule))
    if isinstance(rule, MaxAlerts) and timeless and model.threshold is not None:
        rule = model.threshold
    rows = EvaluationSet.of(y, rule, X, by, True, **given)
    frames.check_lengths(p, len(rows.rows))
    scored = Scored.of(rows.rows, p)
    result = rows.judge("the table", p, chosen=decide(scored, model.threshold))[1]
    findings = [each for each in as_drift(result) if each.code != "threshold_chosen_here"]
    if model.facts and (model.facts.rows, model.facts.positives) == rows.rows.counted():
        findings.append(seen_before("as many rows and events as"))
    return scored, replace(result, findings=tuple(findings))


def report_on(
    estimator: Estimator,
    judged: tuple[Scored, Evaluation] | None,
    rows: WeightedRows | None,
    purpose: str | None,
) -> ModelReport:
    """Put the report together, from a table's evaluation and rows as far as there are any."""
    model = model_of(estimator).settled()
    judged_on = TABLE if judged else HELD_OUT if model.held_out else None
    scored, evaluation = judged or _held_out(model)
    drivers_from, rows = TABLE, rows and rows.thinned()
    profiles = model.population.get().columns if model.population else ()
    if model.schema is not None and rows is not None and not profiles:
        profiles = profiles_of(model.schema, rows.X, rows.weight)
    if model.schema is not None and rows is None and profiles:
        drivers_from = "distributions"
        rows = WeightedRows(drawn_rows(profiles, model.schema, model.header, ROWS), np.ones(ROWS))
    with quietly():
        drivers = drivers_of(model, rows) if rows and explainers_of(model) else ()
    ratios = None
    with suppress(InputError):
        ratios = ratios_of(model)
    findings = [*(evaluation.findings if evaluation else ()), *model.findings]
    findings += [
        *(ratios.findings if ratios else ()),
        *(baseline_findings(model) if drivers else ()),
    ]
    findings += uncalibrated(model.curve, model.keep_rate)
    learner = _learner_of(estimator)
    return ModelReport(
        purpose=purpose,
        pos_label=model.labels.positive,
        learner=type(learner).__name__,
        judged_on=judged_on,
        evaluation=evaluation,
        ks=ks_statistic(scored.ranking) if scored else None,
        gini=2 * evaluation.roc_auc - 1 if evaluation else None,
        gains=bands(scored.ranking) if scored else (),
        threshold=model.threshold,
        held_out_decision=model.current_decision,
        training=_training(model, learner),
        columns=_columns(model, learner, profiles),
        drivers_from=drivers_from if drivers else None,
        drivers=drivers,
        odds_ratios=ratios,
        versions=model.facts.versions if model.facts else {},
        seed=model.facts.seed if model.facts else None,
        recalibrations=model.recalibrations,
        findings=tuple(sorted(dict.fromkeys(findings), key=lambda f: f.severity != "warning")),
    )


def _held_out(model: FittedModel) -> tuple[Any, Any]:
    """The held-out rows and their evaluation, or two Nones."""
    if model.held_out is None:
        return None, None
    scored, decision = Scored.of(model.held_out.rows, model.held_out.p), model.decision
    # These rows keep no costs, so they can't be flagged by each one's own.
    result = measure(scored, decide(scored, model.threshold or 0.0), with_intervals=True)
    if model.threshold is None:
        own = {name: each for name, each in result.intervals.items() if name in METRICS}
        result = replace(result, intervals=own)
    if decision is not None:
        result = replace(result, decision=decision)
    return scored, replace(result, name=HELD_OUT, pos_label=model.labels.positive)


def _learner_of(estimator: Estimator) -> Any:
    """The learner as it was fitted, unless our trees only hold a LightGBM that was loaded."""
    fitted, given = model_of(estimator).margin.shown()[0], getattr(estimator, "estimator", None)
    stands_in = isinstance(fitted, BuiltinClassifier) and hasattr(given, "boosting_type")
    return given if stands_in else fitted


def _training(model: FittedModel, learner: Any) -> dict[str, Any]:
    """The same keys for every model, with None for what it doesn't know."""
    facts = ("rows", "positives", "table_keep_rate", "sampling", "held_out_by")
    return {
        "data": model.source.get("data"),
        "target": model.source.get("target"),
        **{name: getattr(model.facts, name, None) for name in facts},
        "train_rows": len(model.sample_indices) or None,
        "keep_rate": model.keep_rate,
        "estimator": " ".join(repr(learner).split()),
        "calibration": "none" if model.curve is None else model.curve.method,
    }


def _columns(
    model: FittedModel, learner: Any, profiles: tuple[ColumnProfile, ...]
) -> tuple[ColumnRead, ...]:
    if model.schema is None:
        return ()
    directions, known = {}, {profile.name: profile for profile in profiles}
    if isinstance(learner, BuiltinClassifier):
        with suppress(InputError):
            given = getattr(learner, "monotonic_cst", None)
            directions = read_directions(given, model.header.columns, model.schema)
    columns = []
    for f in (feature for feature in model.schema.features if feature.width):
        column = ColumnRead(
            f.name,
            f.kind,
            len(f.values),
            bool(f.rates),
            directions.get(f.name, 0) if isinstance(learner, BuiltinClassifier) else None,
        )
        if (own := known.get(f.name)) is not None:
            points = own.quantiles((0.05, 0.5, 0.95))
            column = replace(
                column, missing=own.missing, quantiles=points, commonest=own.levels[:3]
            )
        columns.append(column)
    return tuple(columns)
