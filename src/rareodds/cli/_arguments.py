"""Turning flags into the library's own arguments."""

import ast
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rareodds._core.errors import InputError, listed
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.options import ReadOptions
from rareodds._files.table import Table, open_table
from rareodds.cli._console import Progress, note
from rareodds.cli._flags import Deciding, Learning, Reading

if TYPE_CHECKING:
    from rareodds._core.rules import Rule


@contextmanager
def opened(
    data: str, reading: Reading, outputs: Sequence[Path], progress: Progress
) -> Iterator[Table]:
    """Open the input, and refuse at once outputs that would overwrite it or can't be written."""
    delimiter = "\t" if reading.delimiter in ("tab", "\\t") else reading.delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(
            f"The delimiter can't be {delimiter!r}.", "Give one ASCII character, or tab."
        )
    if reading.batch_rows is not None and reading.batch_rows < 1:
        raise InputError(f"--batch-rows can't be {reading.batch_rows}.", "Give 1 or more.")
    for output in outputs:
        nearest = next(path for path in output.absolute().parents if path.exists())
        if (
            output.is_dir()
            or not nearest.is_dir()
            or not (output.exists() or os.access(nearest, os.W_OK))
        ):
            cause = "is a folder" if output.is_dir() else f"can't be made in {nearest}"
            raise InputError(f"The output {output} {cause}.", "Give --out another name.")
    with open_table(data, replace(ReadOptions(**vars(reading)), delimiter=delimiter)) as table:
        refuse_overwriting(outputs, table.paths)
        table.watcher = progress.rows
        yield table
        for line in table.types.notes:
            note(f"note: {line}")


def find_all(table: Table, names: Sequence[str] | None) -> list[str]:
    """The columns that a repeated flag names, each time one or several with commas."""
    pieces = [
        p for name in names or () for p in ([name] if table.look_up(name) else name.split(","))
    ]
    return [table.find(piece) for piece in pieces]


def read_rule_flags(flags: Deciding, table: Table) -> "Rule | None":
    """The one rule that the flags give, if any."""
    from rareodds._core import rules

    def cost(text: str) -> float | str:
        with suppress(ValueError):
            return float(text)
        return table.find(text)

    needs = [
        ("--confidence", flags.confidence, "--min-precision", flags.min_precision),
        ("--per", flags.per, "--alerts", flags.alerts),
        ("--cost-fp", flags.cost_fp, "--cost-fn", flags.cost_fn),
        ("--cost-fn", flags.cost_fn, "--cost-fp", flags.cost_fp),
    ]
    for flag, value, partner, other in needs:
        if value is not None and other is None:
            raise InputError(f"{flag} goes with {partner}.", f"Add {partner}, or drop {flag}.")
    found: list[Rule] = []
    if flags.max_f is not None:
        found.append(rules.MaxF(flags.max_f))
    if flags.min_precision is not None:
        found.append(rules.MinPrecision(flags.min_precision, flags.confidence))
    if flags.min_recall is not None:
        found.append(rules.MinRecall(flags.min_recall))
    if flags.alert_rate is not None:
        found.append(rules.MaxAlertRate(flags.alert_rate))
    if flags.alerts is not None:
        per = flags.per and (table.look_up(flags.per) or flags.per)
        found.append(rules.MaxAlerts(flags.alerts, per))
    if flags.cost_fp is not None and flags.cost_fn is not None:
        found.append(rules.Costs(cost(flags.cost_fp), cost(flags.cost_fn)))
    if len(found) > 1:
        raise InputError(f"Several rules are given: {'; '.join(map(str, found))}.", "Keep one.")
    return found[0] if found else None


def one_threshold(flags: Deciding, table: Table, default: str | float) -> "Rule | float":
    """The rule or the fixed threshold, for a command that takes just one."""
    from rareodds._core.rules import read_rule

    rule = read_rule_flags(flags, table)
    given = [*([] if rule is None else [rule]), *(flags.threshold or [])]
    if len(given) > 1:
        raise InputError("This command takes one threshold or one rule.", "Keep one.")
    return read_rule(given[0] if given else default)


def make_learner(flags: Learning, categorical: list[str], ignored: list[str]) -> Any:
    """The learner with its parameters, checked before any row is read."""
    from rareodds._models.boosted import BoostedTrees
    from rareodds._models.forest import Forest

    kind = Forest if flags.model == "forest" else BoostedTrees
    learner = kind(categorical_features=categorical or None, ignored_features=ignored or None)
    known = [name for name in learner.get_params() if not name.endswith("ed_features")]
    known.remove("categorical_features")
    for pair in flags.param or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or name not in known:
            raise InputError(
                f"--param {pair} sets no parameter of {kind.__name__}.",
                f"Write NAME=VALUE, with one of {listed(known, 20)}.",
            )
        value: Any = {"true": True, "false": False, "none": None}.get(text.lower(), text)
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(text)
        learner.set_params(**{name: value})
    learner._check_parameters()
    return learner
