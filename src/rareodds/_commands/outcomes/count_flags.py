"""Refusing the flags that mean nothing where the target is a count."""

from collections.abc import Mapping

from rareodds._support.errors import InputError


def refuse_alert_flags(values_by_flag: Mapping[str, object]) -> None:
    """Refuse any of these flags that is given, since a model of counts flags no rows."""
    for flag, value in values_by_flag.items():
        if value is not None and value is not False:
            raise InputError(
                f"{flag} is about alerts, but a model of counts gives rates and flags no rows.",
                f"Drop {flag}.",
            )
