"""What the clocks of a time zone show."""

import datetime as dt
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from rareodds._support.errors import InputError
from rareodds._support.types import Floats

# Clocks are put forward and back only at a full quarter of an hour.
_SECONDS_IN_QUARTER_HOUR = 900
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def zone_named(name: str) -> dt.tzinfo:
    """Return the zone of a name such as "Europe/Paris" or "+01:00"."""
    try:
        if not name.startswith(("+", "-")):
            return ZoneInfo(name)
        zone = dt.datetime.strptime(name, "%z").tzinfo
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise InputError(
            f"The time zone {name!r} is not known here.",
            "Give a name such as America/New_York. If the name is right, install the package "
            "tzdata.",
        ) from None
    assert zone is not None
    return zone


def on_clock(seconds: Floats, time_zone: str | None) -> Floats:
    """Return what the zone's clocks show at these moments, as seconds since they showed 1970."""
    if time_zone is None or time_zone == "UTC":
        return seconds
    zone = zone_named(time_zone)
    quarters, quarter_of_row = np.unique(seconds // _SECONDS_IN_QUARTER_HOUR, return_inverse=True)
    offsets = []
    for start in (quarters * _SECONDS_IN_QUARTER_HOUR).tolist():
        offset = (_EPOCH + dt.timedelta(seconds=start)).astimezone(zone).utcoffset()
        offsets.append(offset.total_seconds() if offset else 0.0)
    return np.asarray(seconds + np.array(offsets)[quarter_of_row])


def from_clock(shown: float, time_zone: str | None) -> float:
    """Return the moment at which the zone's clocks show this. Of two such, it is the earlier."""
    if time_zone is None or time_zone == "UTC":
        return shown
    clock = (_EPOCH + dt.timedelta(seconds=shown)).replace(tzinfo=zone_named(time_zone))
    return clock.timestamp()
