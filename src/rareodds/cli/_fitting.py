"""``rareodds fit``."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rareodds._files.memory import memory_limit
from rareodds._files.model_file import save
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitting import fresh_learner
from rareodds._models.settings import Settings
from rareodds._models.streaming import Census, Chunk, draw_from, fit_on_sample
from rareodds._workflows.evaluation import measure
from rareodds.cli._arguments import one_threshold, opened
from rareodds.cli._console import note_findings, progress, say, say_json
from rareodds.cli._features import Features, check_rule_columns
from rareodds.cli._flags import Deciding, Learning, Outcome, Reading
from rareodds.cli._labelled import Labelled


def run_fit(
    data: str,
    reading: Reading,
    outcome: Outcome,
    learning: Learning,
    deciding: Deciding,
    options: dict[str, Any],
    out: Path,
    as_json: bool,
) -> None:
    """Stream the table to a sample, fit on it, and save the model."""
    with progress() as step:
        with opened(data, reading, [out], step) as table:
            labelled = Labelled(table, outcome)
            rule = one_threshold(deciding, table, "f1")
            features = Features.choose(labelled, learning, rule)
            model = DownsampledClassifier(
                features.learner,
                threshold=rule,
                gap=learning.gap,
                random_state=learning.seed,
                **options,
            )
            settings = Settings.of(model, step)
            learner = fresh_learner(model.estimator, settings)
            labels = labelled.count(step).labels.as_pair()

            def stream(every: int) -> Iterator[Chunk]:
                for part in labelled.parts(features.columns, every=every):
                    check_rule_columns(rule, part)
                    X = part.batch.typed.select(features.columns)
                    yield Chunk(part.positions, part.rows, X).with_weight()

            census = _census(labelled)
            census.refuse_oversize(
                settings, features.row_bytes(table), memory_limit(learning.memory)
            )
            sample = table.retrying(lambda: draw_from(stream, census, learner, settings))
            labelled.note_late()
        fit = fit_on_sample(
            model.set_params(pos_label=labels.positive), learner, sample, labels, census, settings
        )
        model._source = {"data": Path(table.label).name, "target": labelled.target}
        model._source |= {"date_order": table.types.date_order} if table.types.date_order else {}
        save(model, out)
        held = replace(
            measure(fit.held_out, fit.decision, with_intervals=True), name="held-out rows"
        )
    note_findings(model.findings_)
    rows, used = census.positives + census.negatives, len(model.sample_indices_)
    if as_json:
        summary: dict[str, Any] = {"rows": rows, "train_rows": used, "keep_rate": model.keep_rate_}
        summary |= {"threshold": model.threshold_, "pos_label": model.pos_label_}
        say_json(summary | {"held_out": held, "findings": model.findings_})
        return
    say(
        f"Trained on {used:,} of {rows:,} rows, with {100 * model.keep_rate_:.3g}% of the "
        "negatives."
    )
    say(
        "These figures are from the held-out rows that set the curve and the threshold "
        f"({fit.decision.rule}).\n"
    )
    say(f"{held._text(calibration=False)}\n\nModel: {out}")


def _census(labelled: Labelled) -> Census:
    column = labelled.column
    census = Census(column.positives, column.negatives, column.negatives / labelled.single_rate)
    if labelled.has_details:
        census = labelled.table.retrying(lambda: Census.of(part.rows for part in labelled.parts()))
    census.refuse_too_few()
    return census
