"""Flags that several commands take together.

A group is a dataclass. A command that has a parameter of its type gets a flag for each field.
"""

import ast
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rareodds._files.options import UNIT_EXPOSURE, ReadOptions, Roles
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.progress import Observer
from rareodds.cli import _flags as flags
from rareodds.cli._flags import COLUMNS, MODEL, READING, SAMPLING, SPLITS, flag

if TYPE_CHECKING:
    from rareodds._commands.features import LearningOptions
    from rareodds._files.data_file import DataFile

# --param can't set these, because other flags say which columns they name.
_PARAMETERS_THAT_NAME_COLUMNS = (
    "categorical_features",
    "numeric_features",
    "ignored_features",
    "monotonic_cst",
)
# No learner has more parameters than this, so a message lists them all.
_MAX_PARAMETERS_LISTED = 20
# In a shell, people seldom capitalise Python's constants as Python does.
_CONSTANTS_BY_LOWER_CASE_NAME = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class RoleFlags(Roles):
    """The flags that name the target, and the other columns that have a role."""

    target: flags.Target
    positive: flags.Positive = None
    skip_unlabelled: flags.SkipUnlabelled = False
    keep_rate: flags.KeepRate = None
    prevalence: Annotated[
        float | None,
        flag("--prevalence P", "The population's base rate, in place of --keep-rate.", SAMPLING),
    ] = None
    weight: flags.Weight = None
    group: flags.Group = None
    time: Annotated[
        str | None,
        flag(
            "--time COL", "The column that says when each row happened. Splits follow it.", COLUMNS
        ),
    ] = None
    until: Annotated[
        str | None,
        flag(
            "--until WHEN",
            "Leave out the rows from this time on, because their labels are pending.",
            COLUMNS,
        ),
    ] = None
    drop: Annotated[
        list[str] | None,
        flag("--drop COL", "Ignore this column. Repeat the flag for several.", COLUMNS),
    ] = None
    gap: flags.Gap = None
    as_of: flags.AsOf = None
    time_zone: flags.TimeZone = None
    exposure: flags.Exposure = None


@dataclass(frozen=True)
class SavedModelRoleFlags(RoleFlags):
    """The same flags for a command that reads a model file, which remembers its roles."""

    target: Annotated[
        str | None,
        flag(
            "--target COL",
            "The column of labels or counts. The default is the one that the model was fitted on.",
            COLUMNS,
        ),
    ] = None  # type: ignore[assignment]
    gap: flags.RememberedGap = None
    exposure: flags.RememberedExposure = None


@dataclass(frozen=True)
class LearningFlags:
    """The flags that choose the learner and its features."""

    model: Annotated[
        Literal["boost", "blend", "forest", "logistic", "poisson"],
        flag(
            "--model",
            "The learner to train. The default is boost. A blend takes longer, for better "
            "predictions. With poisson, the target is a count.",
            MODEL,
        ),
    ] = "boost"
    param: Annotated[
        list[str] | None,
        flag("--param K=V", "Set a parameter of the learner. Repeat the flag for several.", MODEL),
    ] = None
    increasing: Annotated[
        list[str] | None,
        flag(
            "--increasing COL",
            "Let the prediction only rise as this column rises. Repeat the flag for several.",
            MODEL,
        ),
    ] = None
    decreasing: Annotated[
        list[str] | None,
        flag(
            "--decreasing COL",
            "Let the prediction only fall as this column rises. Repeat the flag for several.",
            MODEL,
        ),
    ] = None
    categorical: Annotated[
        list[str] | None,
        flag(
            "--categorical COL",
            "Read this column's numbers as categories. Repeat the flag for several.",
            COLUMNS,
        ),
    ] = None
    numeric: Annotated[
        list[str] | None,
        flag(
            "--numeric COL",
            "Read this column as numbers, though it looks like an id or like codes such as 007. "
            "Repeat the flag for several.",
            COLUMNS,
        ),
    ] = None
    id: flags.Id = None
    seed: flags.Seed = 0
    memory: Annotated[
        str | None,
        flag(
            "--memory SIZE",
            "The memory to plan for, such as 4GB. The default is the memory that is free.",
        ),
    ] = None

    def completed(self, roles: Roles) -> Roles:
        """Return the roles, whose target is a count under --model poisson too."""
        if roles.has_counts and self.model in ("forest", "logistic"):
            raise InputError(
                f"--model {self.model} learns probabilities, but --exposure makes the target a "
                "count.",
                "Use --model boost, or --model poisson for a linear model.",
            )
        if self.model == "poisson" and not roles.has_counts:
            return replace(roles, exposure=UNIT_EXPOSURE)
        return roles

    def learning_options(self) -> "LearningOptions":
        """Return what these flags ask for, with the learner built and checked."""
        from rareodds._commands.features import LearningOptions

        return LearningOptions(
            learner=self._build_learner(),
            categorical=self.categorical,
            numeric=self.numeric,
            increasing=self.increasing,
            decreasing=self.decreasing,
            id=self.id,
            seed=self.seed,
            memory=self.memory,
        )

    def _build_learner(self) -> Any:
        from rareodds._learners.builtin.blend.estimator import Blend
        from rareodds._learners.builtin.boosted import BoostedTrees
        from rareodds._learners.builtin.forest import Forest
        from rareodds._learners.builtin.logistic import Logistic
        from rareodds._learners.builtin.poisson import Poisson
        from rareodds._learners.registry import as_learner

        if (self.increasing or self.decreasing) and self.model not in ("boost", "blend"):
            raise InputError(
                f"--model {self.model} takes no --increasing or --decreasing.",
                "Drop them, or use --model boost or blend.",
            )
        learner_classes = {
            "boost": BoostedTrees,
            "blend": Blend,
            "forest": Forest,
            "logistic": Logistic,
            "poisson": Poisson,
        }
        learner = learner_classes[self.model]()
        parameters = dict(_parse_parameter(assignment, learner) for assignment in self.param or ())
        learner.set_params(**parameters)
        # Preparing checks the values, so that a bad one is refused before any row is read.
        as_learner(learner).prepared(self.seed, n_jobs=None)
        return learner


def _parse_parameter(assignment: str, learner: Any) -> tuple[str, Any]:
    """Return the name and the value in NAME=VALUE, if the learner has such a parameter."""
    settable = [name for name in learner.get_params() if name not in _PARAMETERS_THAT_NAME_COLUMNS]
    name, equals_sign, value_text = assignment.partition("=")
    name = name.strip()
    if not equals_sign or name not in settable:
        raise InputError(
            f"--param {assignment} sets no parameter of {type(learner).__name__}.",
            f"Write NAME=VALUE, with one of {quoted_list(settable, _MAX_PARAMETERS_LISTED)}.",
        )
    return name, _parse_value(value_text.strip())


def _parse_value(text: str) -> Any:
    """Return the Python literal that the text spells, or else the text itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _CONSTANTS_BY_LOWER_CASE_NAME.get(text.lower(), text)


@dataclass(frozen=True)
class ExperimentFlags:
    """The flags that a study and a sweep share, which mostly choose the test rows."""

    test_size: Annotated[
        float | None,
        flag(
            "--test-size F",
            "The share of the rows to use as test rows. The default is 0.25.",
            SPLITS,
        ),
    ] = None
    test: Annotated[
        str | None, flag("--test FILE", "Take the test rows from this separate file.", SPLITS)
    ] = None
    test_keep_rate: Annotated[
        str | None,
        flag(
            "--test-keep-rate RATE",
            "The keep rate of the test file, if it differs. Give 1 if it was not sampled.",
            SPLITS,
        ),
    ] = None
    test_positive: Annotated[
        str | None,
        flag(
            "--test-positive VALUE",
            "The event's label in the test file, if it is spelled differently there.",
            SPLITS,
        ),
    ] = None
    test_from: Annotated[
        str | None,
        flag(
            "--test-from WHEN",
            "Take the rows from this time on as the test rows. It needs --time.",
            SPLITS,
        ),
    ] = None
    skip_full: Annotated[
        bool, flag("--skip-full", "Leave out the slow fits on all rows.", MODEL)
    ] = False


@dataclass(frozen=True)
class ReadingFlags(ReadOptions):
    """The flags that settle what can't always be detected from the file itself."""

    delimiter: Annotated[
        str | None,
        flag("--delimiter CHAR", "The character between cells. For a tab, write tab.", READING),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, flag("--decimal", "The decimal mark of the numbers.", READING)
    ] = None
    encoding: Annotated[
        str | None,
        flag("--encoding NAME", "The text's encoding, such as cp1252 or cp932.", READING),
    ] = None
    header: Annotated[
        bool | None,
        flag("--header/--no-header", "Say whether the table has a row of column names.", READING),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        flag(
            "--date-order",
            "The order of day, month and year in a date such as 01/02/2025.",
            READING,
        ),
    ] = None
    latest_year: Annotated[
        list[str] | None,
        flag(
            "--latest-year [COL=]YEAR",
            "The last year that two digits can mean, in one column or in all. With 2030, 31 is "
            "1931.",
            READING,
        ),
    ] = None
    sheet: Annotated[
        str | None, flag("--sheet NAME", "The sheet to read from a workbook.", READING)
    ] = None
    batch_rows: Annotated[
        int | None,
        flag("--batch-rows N", "Read batches of so many rows. No result depends on it.", READING),
    ] = None
    missing: Annotated[
        list[str] | None,
        flag(
            "--missing TEXT",
            "Take this text as a missing value among numbers and dates. Repeat the flag for "
            "several.",
            READING,
        ),
    ] = None

    def data_file(self, name: str, observer: Observer) -> "DataFile":
        """Return the file of this name, which will be read as these flags say."""
        from rareodds._files.data_file import DataFile

        return DataFile(name, self, observer)
