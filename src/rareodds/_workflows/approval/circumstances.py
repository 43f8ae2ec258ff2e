"""When a report is made, and what its owner says of the model."""

import datetime as dt
import os
from typing import Any

from rareodds._support.errors import InputError

# By this variable, tools that write a date are told which, so that their output can be reproduced.
_FIXED_DATE = "SOURCE_DATE_EPOCH"


def todays_date() -> str:
    """Return the date on the local clock, as in "2025-01-31", unless the environment fixes one."""
    seconds = os.environ.get(_FIXED_DATE)
    if not seconds:
        return dt.datetime.now().astimezone().date().isoformat()
    try:
        return dt.datetime.fromtimestamp(int(seconds), dt.UTC).date().isoformat()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{_FIXED_DATE} is {seconds!r}, which is no date in seconds since 1970.",
            "Set it to a whole number, or unset it.",
        ) from None


def check_purpose(purpose: Any) -> None:
    """Refuse a purpose that is not text, such as the path of the file that holds it."""
    if purpose is not None and not isinstance(purpose, str):
        raise InputError(
            f"purpose is a {type(purpose).__name__}, and must be text.",
            'To take it from a file, pass Path(name).read_text(encoding="utf-8").',
        )
