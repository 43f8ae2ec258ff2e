"""A DataFrame's own columns by name, and the working columns that are added to it."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rareodds._core.rate_spec import RateSpec
from rareodds._export.sql.dialects import DIALECTS, PREFIX
from rareodds._support.errors import unknown_column

SQL = DIALECTS["spark"]

# The working columns that are added to a user's DataFrame. Y says whether a row is an event.
Y = PREFIX + "y"
WEIGHT = PREFIX + "weight"
RATE = PREFIX + "rate"
GROUP = PREFIX + "group"
TIME = PREFIX + "time"
COUNT = PREFIX + "count"
EXPOSURE = PREFIX + "exposure"
ENCODING_FOLD = PREFIX + "encoding_fold"


def column(df: DataFrame, name: str) -> Column:
    """A column by its exact name, whatever dots it holds."""
    if name not in df.columns:
        raise unknown_column(name, df.columns, "the DataFrame")
    return F.col(SQL.name(name))


def population_weight(frame: DataFrame) -> Column:
    """How much of the population each row stands for, from the working columns that are there."""
    weight = F.col(WEIGHT) if WEIGHT in frame.columns else F.lit(1.0)
    return weight / F.col(RATE) if RATE in frame.columns else weight


def population_exposure(frame: DataFrame) -> Column:
    """The population weight times the exposure, which is 1 unless the outcome is a count."""
    weight = population_weight(frame)
    return weight * F.col(EXPOSURE) if EXPOSURE in frame.columns else weight


def read_rate(df: DataFrame, rate: float | str, name: str) -> RateSpec:
    """Check a keep rate against the DataFrame."""
    spec = RateSpec.parse(rate, name, df.columns)
    if spec.column is not None:
        column(df, spec.column)
    return spec
