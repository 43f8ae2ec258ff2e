"""What an exported model gives, and the exposure that it reads. SQL, ONNX and Spark share these."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from rareodds._core import checks
from rareodds._core.calibration.curve import Curve
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import NONE
from rareodds._models.scoring import Scoring
from rareodds._support.errors import InputError

#: A count model's outputs: the events for one unit of exposure, and for the row's own exposure.
RATE = "rate"
EXPECTED = "expected"

#: A column, one number for all rows, "none" for no exposure, or None for the model's own column.
ExposureArgument = str | float | None


def gives_rates(model: FittedModel) -> bool:
    """Whether the model's outputs are those of counts, and not a probability and a flag."""
    return model.scoring.labels.family == "poisson"


def exposure_to_read(
    model: FittedModel, exposure: ExposureArgument, columns: Collection[str] | None = None
) -> str | float | None:
    """Return the column or the number that gives `EXPECTED`, or None if that is left out.

    Where the table's `columns` are known, the model's own column is read only if it is among them.
    """
    if exposure is None:
        remembered = model.roles.exposure
        return remembered if columns is None or remembered in columns else None
    if not gives_rates(model):
        raise InputError(
            "This model gives probabilities, so an exposure means nothing to it.",
            "Drop exposure.",
            cli="Drop --exposure.",
        )
    if isinstance(exposure, str):
        return None if exposure == NONE else exposure
    if not checks.is_number(exposure):
        raise InputError(
            f"exposure can't be a {type(exposure).__name__} here.",
            f'Give the name of a column, one number for all rows, or "{NONE}" for the rate alone.',
        )
    return checks.positive(exposure, "The exposure")


def refuse_clash(outputs: Collection[str], columns_read: Iterable[str]) -> None:
    """Refuse to add a column under a name that the table is known to have, in any letter case."""
    for name in columns_read:
        if name.lower() in outputs:
            raise InputError(
                f"The model reads a column called {name!r}, which could be mistaken for the "
                f"{name.lower()!r} that it gives.",
                "Rename that column. If it is a feature, fit again.",
            )


def curve_of(scoring: Scoring) -> Curve:
    """Return the model's curve. If it has none, this is the bare inverse of its link."""
    return scoring.curve or replace(scoring.family.formula, d=0.0)
