"""Monitoring a saved model on a file of any size."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.rows import read_moment
from rareodds._core.rules import Costs
from rareodds._core.threads import ahead
from rareodds._export.model_reading import read_model
from rareodds._features.gaps import quietly
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.rate_column import series
from rareodds._files.role_columns import RoleColumns
from rareodds._workflows.monitoring.labels import EVENT, PENDING, LateLabels, needs_labels
from rareodds._workflows.monitoring.tally import WatchedRows
from rareodds._workflows.monitoring.verdicts import conclude
from rareodds._workflows.monitoring.watch import Watch
from rareodds._workflows.on_files.model_columns import BatchScorer
from rareodds._workflows.on_files.reported import Reported


def monitor_file(
    model_path: Path, data: DataFile, roles: Roles, per: str | None, outputs: Sequence[Path] = ()
) -> Reported:
    """Go through the file once. With an empty target in `roles`, no label is read."""
    refuse_overwriting(list(outputs), [model_path])
    model = read_model(model_path)[0].settled()
    if not roles.target:
        needs_labels(keep_rate=roles.keep_rate, pos_label=roles.positive, until=roles.until)
    with data.opened(outputs) as table:
        scorer, columns = BatchScorer.of(model, table), RoleColumns(table, roles)
        trained_on = model.source.get("target")
        if not roles.target and trained_on and (own := table.look_up(trained_on)):
            data.observer.note(f"note: the labels are not read. To use them, add --target {own}")

        def read() -> Watch:
            watch = Watch(model, per, bool(roles.target))
            with quietly():
                for batch, X in ahead(_scored(scorer, columns)):
                    watch.add(batch, X, X if model.schema else batch.positions)
            return watch

        data.observer.step(f"scoring {table.label}")
        watch = table.retrying(read)
    some = watch.some_rows(pa.concat_tables) if model.schema and watch.tallies else None
    return Reported(conclude(watch, some), {"model": model_path.name} | columns.origin)


def _scored(scorer: BatchScorer, columns: RoleColumns) -> Iterator[tuple[WatchedRows, Any]]:
    """Each batch of the table, with the model's X."""
    model, roles, (typed, raw) = scorer.model, columns.roles, columns.needed
    labels = LateLabels(model.labels, roles.positive, f"Column {columns.target!r}")
    for batch in columns.table.batches([*scorer.typed, *typed], [*scorer.raw, *raw]):
        with checks.rows_at(positions := batch.positions):
            states = np.full(batch.rows, PENDING)
            if columns.target:
                states = labels.read(series(batch.raw, columns.target))
            rows = columns.rows_of(batch, states == EVENT)
            if rows.time is not None and roles.until is not None:
                # Such a row keeps its weight, which its label has set.
                states[rows.time >= read_moment(roles.until, rows.dated, "--until")] = PENDING
            if isinstance(model.rule, Costs):
                rows = with_rule_columns(rows, model.rule, scorer.amounts(batch))
            X, p, flagged = scorer.score(batch)
        yield WatchedRows(positions, rows, states, p, flagged), X
