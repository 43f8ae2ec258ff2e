"""``rareodds study`` and ``rareodds sweep``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.rules import read_rule
from rareodds._core.sampling import Budget
from rareodds._files.rates import series
from rareodds._workflows.study import Study, study
from rareodds._workflows.sweep import of_whole_table, sweep
from rareodds.cli._arguments import opened, read_rule_flags
from rareodds.cli._console import progress
from rareodds.cli._flags import Deciding
from rareodds.cli._loading import Request, load
from rareodds.cli._reports import deliver, report_files


def run_study(request: Request, deciding: Deciding, by: str | None, **options: Any) -> None:
    """Load the table, run the study and deliver its report."""
    Budget(options["keep"], options["ratio"])
    thresholds = [read_rule(each) for each in deciding.threshold or ()]
    with progress() as step:
        with opened(request.data, request.reading, report_files(request.out), step) as table:
            rule = read_rule_flags(deciding, table) or read_rule("f1")
            by = by and table.find(by)
            loaded = load(table, request, rule, [by] if by else [], step)
        if options["keep"] is not None:
            options["keep"] = loaded.scaled(options["keep"])
        segments = by and series(loaded.typed, by)
        result = study(**loaded.arguments, **options, threshold=[rule, *thresholds], by=segments)
        step("writing the report")
    ids = None if loaded.ids is None else loaded.ids.take(result.test_indices)
    result = replace(
        result,
        test_indices=loaded.positions[result.test_indices],
        findings=result.findings + loaded.findings(),
    )
    deliver(result, request.out, loaded.about, request.as_json, _predictions(result, ids))


def run_sweep(request: Request, keep: list[float] | None, tolerance: float, repeats: int) -> None:
    """Load the table, run the sweep and deliver its report."""
    for rate in keep or ():
        Budget(rate)
    with progress() as step:
        with opened(request.data, request.reading, report_files(request.out), step) as table:
            loaded = load(table, request, 0.5, [], step)
        rates = keep and [loaded.scaled(rate) for rate in keep]
        result = sweep(**loaded.arguments, keep=rates or None, tolerance=tolerance, repeats=repeats)
    result = of_whole_table(result, loaded.thinned)
    deliver(
        replace(result, findings=result.findings + loaded.findings()),
        request.out,
        loaded.about,
        request.as_json,
    )


def _predictions(result: Study, ids: pa.Table | None) -> pa.Table:
    columns = {"row": result.test_indices + 1}
    if ids is not None:
        columns["id"] = ids.column(0)
    return pa.table(columns | {"event": result._test_events.astype(np.int8)} | result.predictions)
