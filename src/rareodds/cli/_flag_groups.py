"""Flags that several commands take together. A command names the group, and gets each flag."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rareodds._core.errors import InputError, listed
from rareodds._core.progress import Observer
from rareodds._files.options import ReadOptions, Roles
from rareodds.cli._flags import (
    Drop,
    Group,
    Id,
    KeepRate,
    MaybeTarget,
    Positive,
    Seed,
    SkipUnlabelled,
    Target,
    Weight,
    option,
)

if TYPE_CHECKING:
    from rareodds._files.data_file import DataFile
    from rareodds._workflows.on_files.features import LearningOptions


@dataclass(frozen=True)
class RoleFlags(Roles):
    """The label, and what else is known about each row."""

    target: Target
    positive: Positive = None
    skip_unlabelled: SkipUnlabelled = False
    keep_rate: KeepRate = None
    prevalence: Annotated[
        float | None,
        option("--prevalence", "P", "Sampling", "The true base rate, in place of --keep-rate."),
    ] = None
    weight: Weight = None
    group: Group = None
    time: Annotated[
        str | None, option("--time", "COL", "Columns", "When each row happened. Splits follow it.")
    ] = None
    until: Annotated[
        str | None,
        option(
            "--until",
            "WHEN",
            "Columns",
            "Leave out rows from this time on: their labels are not in.",
        ),
    ] = None
    drop: Drop = None


@dataclass(frozen=True)
class JudgedFlags(RoleFlags):
    """A model knows its own label."""

    target: MaybeTarget = None  # type: ignore[assignment]


@dataclass(frozen=True)
class LearningFlags:
    """The learner and its features."""

    model: Annotated[
        Literal["boost", "forest", "logistic"],
        option("--model", None, "Model", "The learner. Default boost."),
    ] = "boost"
    param: Annotated[
        list[str] | None,
        option("--param", "K=V", "Model", "A parameter of the learner. Repeat it."),
    ] = None
    increasing: Annotated[
        list[str] | None,
        option("--increasing", "COL", "Model", "The risk may only rise with it. Repeat it."),
    ] = None
    decreasing: Annotated[
        list[str] | None,
        option("--decreasing", "COL", "Model", "The risk may only fall with it. Repeat it."),
    ] = None
    categorical: Annotated[
        list[str] | None,
        option("--categorical", "COL", "Columns", "Numbers that are really codes. Repeat it."),
    ] = None
    numeric: Annotated[
        list[str] | None,
        option(
            "--numeric", "COL", "Columns", "Codes such as 007 that are really amounts. Repeat it."
        ),
    ] = None
    id: Id = None
    gap: Annotated[
        str | None,
        option(
            "--gap", "LENGTH", "Splits", "How long labels take, such as 30d. Splits leave it out."
        ),
    ] = None
    seed: Seed = 0
    memory: Annotated[
        str | None,
        option(
            "--memory", "SIZE", None, "The memory to plan for, such as 4GB. Default what is free."
        ),
    ] = None

    def options(self) -> "LearningOptions":
        """The learner with its parameters, checked before any row is read."""
        from rareodds._learners.boosted import BoostedTrees
        from rareodds._learners.forest import Forest
        from rareodds._learners.logistic import Logistic
        from rareodds._learners.registry import as_learner
        from rareodds._workflows.on_files.features import LearningOptions

        if (self.increasing or self.decreasing) and self.model != "boost":
            raise InputError(
                f"--model {self.model} takes no --increasing or --decreasing.",
                "Drop them, or use --model boost.",
            )
        learner = {"boost": BoostedTrees, "forest": Forest, "logistic": Logistic}[self.model]()
        learner.set_params(**dict(_parameter(pair, learner) for pair in self.param or ()))
        as_learner(learner).prepared(self.seed, None)
        return LearningOptions(
            learner=learner,
            categorical=self.categorical,
            numeric=self.numeric,
            increasing=self.increasing,
            decreasing=self.decreasing,
            id=self.id,
            gap=self.gap,
            seed=self.seed,
            memory=self.memory,
        )


def _parameter(pair: str, learner: Any) -> tuple[str, Any]:
    """Read NAME=VALUE."""
    # Other flags say which columns these are.
    by_column = ("categorical_features", "ignored_features", "monotonic_cst")
    known = [name for name in learner.get_params() if name not in by_column]
    name, equals, text = (part.strip() for part in pair.partition("="))
    if not equals or name not in known:
        raise InputError(
            f"--param {pair} sets no parameter of {type(learner).__name__}.",
            f"Write NAME=VALUE, with one of {listed(known, 20)}.",
        )
    try:
        return name, ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return name, {"true": True, "false": False, "none": None}.get(text.lower(), text)


@dataclass(frozen=True)
class TestingFlags:
    """The test rows."""

    test_size: Annotated[
        float | None, option("--test-size", "F", "Splits", "The share of test rows. Default 0.25.")
    ] = None
    test: Annotated[
        str | None, option("--test", "FILE", "Splits", "A separate file of test rows.")
    ] = None
    test_keep_rate: Annotated[
        str | None,
        option("--test-keep-rate", "RATE", "Splits", "How that file was sampled; 1 if it was not."),
    ] = None
    test_positive: Annotated[
        str | None,
        option("--test-positive", "VALUE", "Splits", "The event's label there, if it differs."),
    ] = None
    test_from: Annotated[
        str | None,
        option("--test-from", "WHEN", "Splits", "With --time, where the test period starts."),
    ] = None
    skip_full: Annotated[
        bool, option("--skip-full", None, "Model", "Leave out the slow fits on all rows.")
    ] = False


def _reading(name: str, metavar: str | None, text: str) -> Any:
    return option(name, metavar, "Reading (detected unless given)", text)


@dataclass(frozen=True)
class ReadingFlags(ReadOptions):
    """What detection can't always tell about a file."""

    delimiter: Annotated[
        str | None, _reading("--delimiter", "CHAR", "What parts the cells, or tab.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _reading("--decimal", None, "The decimal mark.")
    ] = None
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as cp1252 or cp932.")] = (
        None
    )
    header: Annotated[
        bool | None, _reading("--header/--no-header", None, "Whether the table has column names.")
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        _reading("--date-order", None, "How to read 01/02/2025."),
    ] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None
    batch_rows: Annotated[
        int | None, _reading("--batch-rows", "N", "Read smaller batches. No result depends on it.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _reading("--missing", "TEXT", "A cell that means no number or date. Repeat it."),
    ] = None

    def file(self, name: str, observer: Observer) -> "DataFile":
        """The file of this name, to be read in this way."""
        from rareodds._files.data_file import DataFile

        return DataFile(name, self, observer)
