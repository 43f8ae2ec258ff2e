"""`explain`: each column's part in each row's log odds or log rate, and the reasons in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core.contributions import CERTAIN
from rareodds._core.labels import FamilyName
from rareodds._core.time.moments import format_moment
from rareodds._features.feature import Feature
from rareodds._features.frames import indexable
from rareodds._features.profile import values_read
from rareodds._models.attribution import SCALES, contributions, unexplainable
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError, counted
from rareodds._support.findings.explanation import CERTAIN_SCORES, SAMPLE_AS_BASELINE
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.results import Result, hidden_field, text_table
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.explanation.reason import Reason, columns_in_seconds, value_text
from rareodds._workflows.explanation.titles import (
    Titles,
    checked_titles,
    columns_by_reason,
    title_of,
)

# A column that raises the odds by less than half a percent is no reason.
_LEAST_REASON = 0.005
# A repr lists so many columns, which fit on a screen.
_COLUMNS_SHOWN = 10
# A sum of contributions may miss the logit that it stands for by so much.
_ROUNDING_ERROR = 1e-6


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """Each row's log odds or log rate, split among its columns. `explain` returns it.

    For each row, `base` plus the sum of its `values` is the logit of the event's probability.
    For a count model it is the logarithm of the rate for one unit of exposure.

    Attributes
    ----------
    base : float
        The baseline, which is about the population's mean log odds or log rate.
    values : array
        The contributions, with a row for each row and a column for each feature. In the population,
        each column's contributions average about 0.
    feature_names : list of str
        The names of those columns.
    pos_label : label
        The event's label. It is None for a count model.
    findings : tuple of Finding
        What you should know about this result.

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 1100 + [[1]] * 1200
    >>> y = [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> model = ro.Logistic().fit(X, y)
    >>> explanation = ro.explain(model, [[1]])
    >>> from scipy.special import expit
    >>> print(expit(explanation.base + explanation.values.sum(axis=1)).round(2))
    [0.17]
    >>> print(model.predict_proba([[1]]).round(2))
    [[0.83 0.17]]
    """

    base: float
    values: Floats
    feature_names: list[str]
    pos_label: Any
    findings: tuple[Finding, ...]
    #: For each feature, its values in the rows that were explained.
    _data: list[Array] = hidden_field()
    _family: FamilyName = hidden_field("binomial")
    _titles: Titles = hidden_field()

    def reasons(self, k: int = 3) -> list[list[Reason]]:
        """Return the columns that raised each row's odds, or its rate, the most.

        Columns that share a title are one reason, which is ranked by their contributions' sum.

        Parameters
        ----------
        k : int, default 3
            The most reasons that a row gets.

        Returns
        -------
        list of lists of Reason
            For each row, its reasons with the strongest first. ``str`` puts one in words.
        """
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"The number of reasons can't be {k!r}.", "Give 1 or more.")
        names, titles = self.feature_names, self._titles or {}
        members = columns_by_reason(names, titles)
        sums, leading_columns = _add_up(self.values, members)
        strongest = np.argsort(-sums, axis=1, kind="stable")[:, :k]
        # Python's own lists are much quicker than arrays to go through one number at a time.
        columns_by_row = np.take_along_axis(leading_columns, strongest, axis=1).tolist()
        contributions_by_row = np.take_along_axis(sums, strongest, axis=1).tolist()

        # All that a reason holds besides its column's name, its value and its contribution.
        in_seconds = columns_in_seconds(names)
        wording = {}
        for positions in members:
            for column in positions:
                name = names[column]
                others = tuple(names[other] for other in positions if other != column)
                # A column with no title has company if its name is another column's title.
                title = titles.get(name, name if others else None)
                wording[column] = (name in in_seconds, self._family, title, others)

        reasons_by_row = []
        for row, columns in enumerate(columns_by_row):
            reasons = []
            for column, contribution in zip(columns, contributions_by_row[row], strict=True):
                if contribution >= _LEAST_REASON:
                    value = _as_python_value(self._data[column][row])
                    reasons.append(Reason(names[column], value, contribution, *wording[column]))
            reasons_by_row.append(reasons)
        return reasons_by_row

    def _shown_name(self, name: str) -> str:
        return title_of(name, self._titles) if name in (self._titles or ()) else name

    def to_shap(self) -> Any:
        """Return the same as a ``shap.Explanation``, for that library's plots."""
        try:
            shap = import_module("shap")
        except ImportError:
            raise ImportError("to_shap needs the shap library. Run: pip install shap") from None
        texts_by_column = [_as_texts(column) for column in self._data]
        return shap.Explanation(
            self.values.copy(),
            np.full(len(self.values), self.base),
            data=np.column_stack([_as_numbers(column) for column in self._data]),
            display_data=np.array(texts_by_column, object).T,
            feature_names=[self._shown_name(name) for name in self.feature_names],
        )

    def __repr__(self) -> str:
        mean_size = np.abs(self.values).mean(axis=0)
        largest = np.argsort(-mean_size)[:_COLUMNS_SHOWN]
        lines = [
            [self._shown_name(self.feature_names[column]), f"{mean_size[column]:.3f}"]
            for column in largest
        ]
        scale = SCALES[self._family].name
        baseline = f"baseline is {self.base:.3f} in {scale}."
        opening = "The" if self.pos_label is None else f"The event is {self.pos_label!r}, and the"
        title = f"Explanation of {counted(len(self.values), 'row')}. {opening} {baseline}"
        table = text_table(["column", f"mean size of its contribution ({scale})"], lines)
        return "\n".join([title, table, *map(str, self.findings)])


def _add_up(values: Floats, members: list[list[int]]) -> tuple[Floats, Ints]:
    """Return each reason's contribution in each row, and which of its columns added the most."""
    first_columns = [positions[0] for positions in members]
    sums = values[:, first_columns]
    leading_columns = np.tile(first_columns, (len(values), 1))
    for reason, positions in enumerate(members):
        if len(positions) > 1:
            its_values = values[:, positions]
            sums[:, reason] = its_values.sum(axis=1)
            leading_columns[:, reason] = np.take(positions, its_values.argmax(axis=1))
    return sums, leading_columns


def values_of(explanation: Explanation) -> list[Array]:
    """Return each feature's values in the rows that were explained."""
    return explanation._data  # noqa: SLF001


def _as_python_value(value: Any) -> float | str | None:
    """Turn a cell into a float or a text, or into None if it is missing. A date becomes text."""
    if value is None or isinstance(value, str):
        return value
    if np.isnan(value):
        return None
    if isinstance(value, np.datetime64):
        return format_moment(value.astype(float), dated=True)
    return float(value)


def _as_texts(column: Array) -> list[str]:
    """Write each of a column's values."""
    return [value_text(_as_python_value(value)) for value in column]


def _as_numbers(column: Array) -> Floats:
    """Return numbers by which SHAP can colour its plots. A category gets its alphabetical rank."""
    if column.dtype == object:
        _, ranks = np.unique(column.astype(str), return_inverse=True)
        return ranks.astype(float)
    # A missing date would otherwise turn into a huge negative number.
    return np.where(np.isnan(column), np.nan, column.astype(float))


@warns_of_findings
def explain(model: Any, X: Any, *, titles: Mapping[str, str | int] | None = None) -> Explanation:
    """Split each row's log odds among its columns, against the population and not the sample.

    For a count model, the logarithm of the rate is split. The exposure has no part in that.

    Parameters
    ----------
    model : fitted estimator
        `BoostedTrees`, `Blend`, `Forest`, `Logistic` or `Poisson`. Or a `DownsampledClassifier` or
        a `DownsampledRegressor` of one of those, or of LightGBM, XGBoost or CatBoost.
    X : table, array or records
        Whatever its ``predict`` takes.
    titles : mapping, optional
        Display names or reason codes, by column. Columns that share one count as one reason.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 1100 + [[1]] * 1200
    >>> y = [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> model = ro.Logistic().fit(X, y)
    >>> reasons_by_row = ro.explain(model, [[1]]).reasons()
    >>> print(*reasons_by_row[0])
    x0 is 1 (1.39 times the odds)
    >>> print(*ro.explain(model, [[1]], titles={"x0": "Paid from abroad"}).reasons()[0])
    Paid from abroad: 1 (1.39 times the odds)
    """
    # This import loads scikit-learn, which `predict --reasons` does without.
    from rareodds._models.estimators.base import Estimator, model_of

    if not isinstance(model, Estimator):
        raise unexplainable(type(model).__name__)
    is_record = isinstance(X, dict)
    fitted = model_of(model)
    return explain_rows(fitted, X if is_record else indexable(X), checked_titles(titles, fitted))


def explain_rows(model: FittedModel, X: Any, titles: Titles = None) -> Explanation:
    """Work out each column's contribution to each row's log odds or log rate."""
    scoring, family = model.scoring, model.scoring.labels.family
    population = model.training.population.get() if model.training.population else None
    score = contributions(scoring, X, population)
    # `contributions` refuses a model that has no schema.
    schema = scoring.schema
    assert schema is not None
    feature_values = [
        _with_booleans_as_words(feature, values)
        for feature, values in zip(schema.features, values_read(schema, X), strict=True)
    ]
    return Explanation(
        base=score.base,
        values=score.values,
        feature_names=schema.names,
        pos_label=scoring.labels.positive,
        findings=(*baseline_findings(model), *_certainty_findings(score.total, family)),
        _data=feature_values,
        _family=family,
        _titles=titles,
    )


def _with_booleans_as_words(feature: Feature, values: Array) -> Array:
    """Turn a boolean feature, which the model reads as 0 and 1, back into "false" and "true"."""
    if feature.stored_as != "boolean":
        return values
    words = np.where(values == 0, "false", "true").astype(object)
    words[np.isnan(values)] = None
    return words


def _certainty_findings(scores: Floats, family: FamilyName) -> tuple[Finding, ...]:
    """Point out the rows with a probability of 0 or 1, whose log odds had to be cut off."""
    is_certain = np.abs(scores) > SCALES[family].largest - _ROUNDING_ERROR
    if not is_certain.any():
        return ()
    return (CERTAIN_SCORES.finding(rows=int(is_certain.sum()), log_odds=CERTAIN),)


def baseline_findings(model: FittedModel) -> tuple[Finding, ...]:
    """Say if the model was trained on a sample, and knows nothing of the population."""
    if model.training.population is not None or model.training.keep_rate == 1:
        return ()
    return (SAMPLE_AS_BASELINE.finding(),)
