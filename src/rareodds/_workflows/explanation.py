"""Why each row has its probability."""

from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core.contributions import CERTAIN
from rareodds._core.errors import InputError
from rareodds._core.results import Finding, Result, text_table, unlisted
from rareodds._core.rows import format_moment
from rareodds._core.types import Array, Floats
from rareodds._features.feature import Feature
from rareodds._features.frames import indexable
from rareodds._features.profile import values_read
from rareodds._models.attribution import contributions, unexplainable
from rareodds._models.fitted import FittedModel

# A column that raises the odds by less than half a percent is no reason.
_LEAST_REASON = 0.005
# A greater factor on the odds tells an analyst nothing more.
_LARGEST = 1000
# The columns that a repr lists.
_SHOWN = 10


@dataclass(frozen=True)
class Reason(Result):
    """A column that raised a row's odds, its value there, and its contribution in log odds."""

    column: str
    value: float | str | None
    contribution: float

    def __str__(self) -> str:
        factor = float(np.exp(min(self.contribution, CERTAIN)))
        places = 0 if factor >= 10 else 1 if factor >= 1.5 else 2
        size = f"over {_LARGEST:,}" if factor > _LARGEST else f"{factor:.{places}f}"
        return f"{self.column} is {value_text(self.value)} ({size} times the odds)"


def value_text(value: float | str | None) -> str:
    """A value as an analyst would write it."""
    if value is None or isinstance(value, str):
        return "missing" if value is None else value
    return f"{value:.2f}".removesuffix(".00") if 1000 <= abs(value) < 1e15 else f"{value:.6g}"


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """For each row, `base` plus its `values` is the logit of the event's probability.

    `values` has a row for each row and a column for each of `feature_names`. `base` is about the
    mean log odds of the population, in which each column's values average about 0.
    """

    base: float
    values: Floats
    feature_names: list[str]
    pos_label: Any
    findings: tuple[Finding, ...]
    _data: list[Array] = unlisted()

    def reasons(self, k: int = 3) -> list[list[Reason]]:
        """For each row, up to k columns that raised its odds, the strongest first.

        ``str`` puts a reason in words.
        """
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"The number of reasons can't be {k!r}.", "Give 1 or more.")
        order = np.argsort(-self.values, axis=1, kind="stable")[:, :k]
        sizes = np.take_along_axis(self.values, order, axis=1)
        return [
            [
                Reason(self.feature_names[at], _plain(self._data[at][row]), size)
                for at, size in zip(columns, own, strict=True)
                if size >= _LEAST_REASON
            ]
            for row, (columns, own) in enumerate(zip(order.tolist(), sizes.tolist(), strict=True))
        ]

    def to_shap(self) -> Any:
        """The same as a ``shap.Explanation``, for that library's plots."""
        try:
            shap = import_module("shap")
        except ImportError:
            raise ImportError("to_shap needs the shap library. Run: pip install shap") from None
        shown = [[value_text(_plain(value)) for value in column] for column in self._data]
        return shap.Explanation(
            self.values.copy(),
            np.full(len(self.values), self.base),
            data=np.column_stack([_as_numbers(column) for column in self._data]),
            display_data=np.array(shown, object).T,
            feature_names=list(self.feature_names),
        )

    def __repr__(self) -> str:
        size = np.abs(self.values).mean(axis=0)
        lines = [[self.feature_names[at], f"{size[at]:.3f}"] for at in np.argsort(-size)[:_SHOWN]]
        title = (
            f"Explanation of {len(self.values):,} row(s) for the event {self.pos_label!r}, from "
            f"log odds of {self.base:.3f}"
        )
        table = text_table(["column", "mean size in log odds"], lines)
        return "\n".join([title, table, *map(str, self.findings)])


def values_of(explanation: Explanation) -> list[Array]:
    """Each column's values in the rows that were explained, as `values_read` gives them."""
    return explanation._data  # noqa: SLF001


def _plain(value: Any) -> float | str | None:
    if value is None or isinstance(value, str):
        return value
    if np.isnan(value):
        return None
    dated = isinstance(value, np.datetime64)
    return format_moment(value.astype(float), True) if dated else float(value)


def _as_numbers(column: Array) -> Floats:
    """SHAP colours its plots by numbers, so a category becomes its rank in the alphabet."""
    if column.dtype == object:
        return np.unique(column.astype(str), return_inverse=True)[1].astype(float)
    return np.where(np.isnan(column), np.nan, column.astype(float))


def explain(model: Any, X: Any) -> Explanation:
    """Split each row's log odds among its columns, against the population and not the sample.

    Parameters
    ----------
    model : fitted classifier
        `BoostedTrees`, `Forest` or `Logistic`, or a `DownsampledClassifier` of one of those or of
        a LightGBM, XGBoost or CatBoost classifier.
    X : table, array or records
        Whatever its ``predict_proba`` takes.

    Examples
    --------
    >>> from rareodds import Logistic
    >>> X, y = [[0]] * 1100 + [[1]] * 1200, [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> print(explain(Logistic().fit(X, y), [[1]]).reasons(1)[0][0])
    x0 is 1 (1.39 times the odds)
    """
    # `predict --reasons` uses this module too, and does without scikit-learn.
    from rareodds._models.views import Estimator, model_of

    if not isinstance(model, Estimator):
        raise unexplainable(type(model).__name__)
    return explain_rows(model_of(model), X if isinstance(X, dict) else indexable(X))


def explain_rows(model: FittedModel, X: Any) -> Explanation:
    """What `explain` describes."""
    found = contributions(model, X, model.population.get() if model.population else None)
    assert model.schema is not None
    return Explanation(
        base=found.base,
        values=found.values,
        feature_names=model.schema.names,
        pos_label=model.labels.positive,
        findings=(*baseline_findings(model), *_certainty(found.total)),
        _data=list(map(_in_words, model.schema.features, values_read(model.schema, X))),
    )


def _in_words(feature: Feature, values: Array) -> Array:
    """A boolean is read as a number, but told as it was written."""
    if feature.stored_as != "boolean":
        return values
    words = np.where(values == 0, "false", "true").astype(object)
    words[np.isnan(values)] = None
    return words


def _certainty(logits: Floats) -> tuple[Finding, ...]:
    if not (count := int((np.abs(logits) > CERTAIN - 1e-6).sum())):
        return ()
    message = (
        f"{count:,} row(s) have a probability of 0 or 1, which has no log odds. They are explained "
        f"as {CERTAIN:.0f} away from even odds, so the sizes of their contributions mean nothing."
    )
    remedy = "Fit the learner inside a DownsampledClassifier, with its default calibration."
    return (Finding("certain_scores", "warning", message, remedy),)


def baseline_findings(model: FittedModel) -> tuple[Finding, ...]:
    """Say if the model was trained on a sample, and knows nothing of the population."""
    if model.population is not None or model.keep_rate == 1:
        return ()
    message = (
        "This model is from release 0.1, and lacks the population's share of each branch. The "
        "contributions add up, but are set against its training sample, whose odds are far higher."
    )
    return (Finding("sample_as_baseline", "warning", message, "Fit the model again."),)
