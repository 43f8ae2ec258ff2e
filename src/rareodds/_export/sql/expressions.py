"""Arithmetic on SQL expressions, and the functions that a calibration curve needs."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rareodds._export.sql.dialects import SqlDialect

#: The largest x for which ``exp(-x)`` is safe. PostgreSQL raises an error where it underflows.
LARGEST_EXPONENT = 700
#: It does so for a product too. So a product that would be smaller than this is written as 0.
SMALLEST_PRODUCT = 1e-300
# It also raises an error where a result overflows, which is where its logarithm is beyond this.
_LOG_OF_LARGEST_DOUBLE = math.log(sys.float_info.max)


@dataclass(frozen=True)
class Expression:
    """A double in SQL. Arithmetic on it gives a longer expression."""

    sql: SqlDialect
    text: str

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: "Expression | float") -> "Expression":
        return self._combined("+", other)

    def __sub__(self, other: "Expression | float") -> "Expression":
        return self._combined("-", other)

    def __mul__(self, other: "Expression | float") -> "Expression":
        return self._combined("*", other)

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return self._combined("/", other)

    def __neg__(self) -> "Expression":
        # With no space, the minus of a negative number would start a comment.
        return Expression(self.sql, f"(- {self})")

    def _combined(self, operator: str, other: "Expression | float") -> "Expression":
        right = other if isinstance(other, Expression) else self.sql.number(other)
        return Expression(self.sql, f"({self} {operator} {right})")


class SqlFunctions:
    """The `MathFunctions` for SQL expressions. Each gives NULL for NULL."""

    def floor(self, x: Expression) -> Expression:
        return Expression(x.sql, f"FLOOR({x})")

    def log(self, x: Expression) -> Expression:
        return Expression(x.sql, f"LN({x})")

    def exp(self, x: Expression) -> Expression:
        return Expression(x.sql, f"CASE {_beyond_doubles(x)} ELSE EXP({x}) END")

    def product(self, x: Expression, y: Expression) -> Expression:
        """The product of two numbers of 0 or more, which may be 0 or infinite as it is in NumPy."""
        with_zero = f"WHEN {x} = 0 OR {y} = 0 THEN {x * y}"
        extremes = _beyond_doubles(self.log(x) + self.log(y))
        return Expression(x.sql, f"CASE {with_zero}\n      {extremes}\n      ELSE {x * y} END")

    def sigmoid(self, x: Expression) -> Expression:
        exponential = _exp_of_minus_abs(x)
        numerator = f"CASE WHEN {x} >= 0 THEN 1 WHEN {x} < 0 THEN {exponential} END"
        return Expression(x.sql, f"({numerator} / (1 + {exponential}))")

    def log_sigmoids(self, x: Expression) -> tuple[Expression, Expression]:
        # LEAST would pass over a NULL, which CASE keeps.
        negative_part = f"CASE WHEN {x} < 0 THEN {x} WHEN {x} >= 0 THEN 0 END"
        log_sigmoid = Expression(x.sql, f"({negative_part} - LN(1 + {_exp_of_minus_abs(x)}))")
        # log(s) and -log(1 - s) add up to the logit.
        return log_sigmoid, x - log_sigmoid

    def interpolate(
        self, x: Expression, knots: Sequence[float], heights: Sequence[float]
    ) -> Expression:
        number = x.sql.number
        cases = [f"WHEN {x} <= {number(knots[0])} THEN {number(heights[0])}"]
        for (start, low), (end, high) in pairwise(zip(knots, heights, strict=True)):
            if low == high:
                line = number(low)
            else:
                slope = (high - low) / (end - start)
                line = str((x - start) * slope + low)
            cases.append(f"WHEN {x} <= {number(end)} THEN {line}")
        cases.append(f"WHEN {x} IS NOT NULL THEN {number(heights[-1])}")
        return Expression(x.sql, "CASE " + "\n      ".join(cases) + " END")


SQL = SqlFunctions()


def all_hold(margins: Sequence[Expression]) -> str:
    """Whether all of a date's margins are 0 or more."""
    return " AND ".join(f"{margin} >= 0" for margin in margins)


def infinity(sql: SqlDialect) -> str:
    """The double that is larger than any other."""
    return f"CAST('Infinity' AS {sql.double_type})"


def _beyond_doubles(logarithm: Expression) -> str:
    """The WHEN clauses for a number whose logarithm shows that it would underflow or overflow."""
    sql = logarithm.sql
    return (
        f"WHEN {logarithm} < -{LARGEST_EXPONENT} THEN {sql.number(0.0)} "
        f"WHEN {logarithm} > {sql.number(_LOG_OF_LARGEST_DOUBLE)} THEN {infinity(sql)}"
    )


def _exp_of_minus_abs(x: Expression) -> str:
    """``exp(-|x|)``, which can neither overflow nor underflow."""
    return f"EXP(-LEAST(ABS({x}), {LARGEST_EXPONENT}))"
