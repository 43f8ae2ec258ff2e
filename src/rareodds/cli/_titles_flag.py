"""The flag that names the columns in the user's words, for `predict`, `report` and `monitor`."""

from pathlib import Path
from typing import Annotated

from rareodds.cli._flags import EXPLAINING, flag

TitlesFile = Annotated[
    Path | None,
    flag(
        "--titles FILE",
        "A table with the header column,title that gives the model's columns their display names "
        "or reason codes. Columns that share a title count as one reason.",
        EXPLAINING,
    ),
]
