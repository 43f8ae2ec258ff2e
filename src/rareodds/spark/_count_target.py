"""A DataFrame's counts and exposures, checked on the cluster as `read_mature_counts` does."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType, StringType

from rareodds._core import checks
from rareodds._sampling.class_counts import ClassCounts
from rareodds._support.errors import InputError, TooFewRows
from rareodds._support.findings.counts import NO_EXPOSURE
from rareodds._support.findings.finding import Finding
from rareodds.spark._columns import COUNT, EXPOSURE, Y, column

# A count that is this near to a whole number has only been rounded. So has a column that differs
# from the exposure by this share, as a copy in 32-bit floats does.
_ROUNDING = 1e-6
# So many rows are compared with the exposure first, which rules out most columns at little cost.
_FIRST_ROWS = 100
_MEND = "Mend those rows, or filter them out first."


@dataclass(frozen=True)
class CountTarget:
    """A DataFrame whose counts and exposures are sound."""

    #: All the rows, with the working columns `Y`, `COUNT` and `EXPOSURE`.
    frame: DataFrame
    #: These leave out the rows that have neither exposure nor events.
    class_counts: ClassCounts
    unexposed_rows: int

    @classmethod
    def of(
        cls, df: DataFrame, target: str, exposure: str | float, identifier: str | None
    ) -> "CountTarget":
        """Check and count the rows, in one job. A message names a row by its `identifier`."""
        count = as_numbers(df, target)
        whole_count = F.rint(count)
        rules = _rules_for_counts(target, count)
        if isinstance(exposure, str):
            if exposure == target:
                raise InputError(
                    f"Column {target!r} is both the target and the exposure.",
                    "Name the column that says for how long each row was at risk.",
                )
            exposures = as_numbers(df, exposure)
            rules += _rules_for_exposures(exposure, exposures, whole_count)
        else:
            exposures = F.lit(_one_exposure(exposure))

        frame = df.withColumns({Y: whole_count > 0, COUNT: whole_count, EXPOSURE: exposures})
        totals = frame.agg(
            F.count_if(F.col(Y)),
            F.count_if(~F.col(Y) & (F.col(EXPOSURE) > 0)),
            F.count_if(F.col(EXPOSURE) == 0),
            F.sum(COUNT),
            F.sum(EXPOSURE),
            *(F.count_if(rule.is_broken) for rule in rules),
        )
        positives, negatives, unexposed_rows, events, exposed, *rows_by_rule = totals.collect()[0]
        for rule, rows in zip(rules, rows_by_rule, strict=True):
            if rows:
                raise rule.error(df, rows, identifier)
        if not positives:
            contents = "no count above 0" if negatives or unexposed_rows else "no rows"
            raise TooFewRows(
                f"Column {target!r} has {contents}.", "Use rows among which events were counted."
            )
        counts = ClassCounts(positives, negatives, counted_events=events, exposure=exposed)
        return cls(frame, counts, unexposed_rows)

    @property
    def exposed_rows(self) -> DataFrame:
        """The rows that say something about the rate."""
        return self.frame.where(F.col(EXPOSURE) > 0)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The finding that counts the other rows, if there are any."""
        return (NO_EXPOSURE.finding(rows=self.unexposed_rows),) if self.unexposed_rows else ()


def as_numbers(df: DataFrame, name: str) -> Column:
    """A column as doubles, with null for NaN and for text that spells no number."""
    cells = column(df, name)
    data_type = df.schema[name].dataType
    if not isinstance(data_type, NumericType | BooleanType | StringType):
        raise InputError(
            f"Column {name!r} must hold numbers, but its type is {data_type.simpleString()}.",
            "Convert it, or use another column.",
        )
    return F.nullif(cells.try_cast("double"), F.lit(float("nan")))


def copies_of_exposure(df: DataFrame, exposure: str, features: list[str]) -> list[str]:
    """Return the features that equal the exposure in every row, if that differs between rows."""
    exposures = as_numbers(df, exposure)

    def equal_in(rows: DataFrame, names: list[str]) -> tuple[list[str], bool]:
        """The columns that equal the exposure in these rows, and whether the exposure varies."""
        if not names:
            return [], False
        are_equal = []
        for name in names:
            values = as_numbers(df, name)
            is_near = F.abs(values - exposures) <= _ROUNDING * exposures
            are_equal.append(F.every(F.coalesce(is_near, values.eqNullSafe(exposures))))
        varies, *flags = rows.agg(F.min(exposures) < F.max(exposures), *are_equal).collect()[0]
        return [name for name, flag in zip(names, flags, strict=True) if flag], varies

    numeric = [name for name in features if isinstance(df.schema[name].dataType, NumericType)]
    candidates, _ = equal_in(df.limit(_FIRST_ROWS), numeric)
    copies, varies = equal_in(df, candidates)
    return copies if varies else []


@dataclass(frozen=True)
class _Rule:
    """What every row of a column must meet."""

    name: str
    holds: Column
    #: What the column must do, as the end of a sentence that starts with its name.
    demand: str
    fix: str

    @property
    def is_broken(self) -> Column:
        return ~F.coalesce(self.holds, F.lit(False))

    def error(self, df: DataFrame, rows: int, identifier: str | None) -> InputError:
        """Describe the rows that break the rule. Fetching one of them takes a job."""
        names = [self.name] if identifier is None else [self.name, identifier]
        example = df.where(self.is_broken).select(*(column(df, name) for name in names)).head(1)[0]
        which = "One" if identifier is None else f"The one whose {identifier} is {example[1]}"
        problem = "is null or NaN" if checks.is_blank(example[0]) else f"has {example[0]}"
        return InputError(
            f"Column {self.name!r} {self.demand}, but {rows:,} row(s) fall short. "
            f"{which} {problem}.",
            self.fix,
        )


def _rules_for_counts(name: str, count: Column) -> list[_Rule]:
    return [
        _Rule(
            name,
            count.isNotNull(),
            "needs a count in every row",
            "Write 0 where nothing happened, and filter out the rows whose count is unknown.",
        ),
        _Rule(name, _is_amount(count), "must hold finite counts of 0 or more", _MEND),
        _Rule(
            name,
            F.abs(count - F.rint(count)) <= _ROUNDING,
            "must hold whole numbers of events",
            "If these are rates, multiply them by the exposure, and give the exposure by itself. "
            "An amount of money is no count.",
        ),
    ]


def _rules_for_exposures(name: str, exposure: Column, count: Column) -> list[_Rule]:
    return [
        _Rule(name, _is_amount(exposure), "must hold finite numbers of 0 or more", _MEND),
        _Rule(
            name,
            (exposure > 0) | (count == 0),
            "must be above 0 wherever events were counted",
            "Give those rows the time for which they were at risk, or filter them out first.",
        ),
    ]


def _is_amount(values: Column) -> Column:
    return (values >= 0) & (values < float("inf"))


def _one_exposure(exposure: Any) -> float:
    if not checks.is_number(exposure):
        raise InputError(
            f"On Spark, exposure can't be a {type(exposure).__name__}.",
            "Give the name of a column, or one number for all rows.",
        )
    return checks.positive(exposure, "exposure")
