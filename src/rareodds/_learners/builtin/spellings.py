"""Giving a built-in learner's features their spellings, and saying what was done."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rareodds._features.feature import Feature
from rareodds._features.history.names import HistoryColumn
from rareodds._features.schema import Schema
from rareodds._features.spellings.file_spelling import FileSpelling
from rareodds._features.spellings.numeric_dates import SERIAL_DAYS, storage_of_dates
from rareodds._support.findings.columns import (
    DIGITS_READ_AS_DATES,
    SERIALS_READ_AS_DATES,
    VARIANTS_JOINED,
)
from rareodds._support.findings.finding import Finding


def with_file_spellings(schema: Schema, spellings: Mapping[str, FileSpelling]) -> Schema:
    """Return the schema with the training file's spelling of each number and date."""

    def spelled(feature: Feature) -> Feature:
        if feature.kind == "category" or feature.name not in spellings:
            return feature
        return replace(feature, spelling=spellings[feature.name])

    return replace(schema, features=tuple(map(spelled, schema.features)))


def with_numeric_dates(schema: Schema, X: Any, amounts: Collection[str]) -> Schema:
    """Turn the features whose numbers are all dates into dates, except for the `amounts`."""
    if not schema.named:
        # A bare matrix has been encoded already.
        return schema
    features = []
    for feature, column in zip(schema.features, schema.columns(X), strict=True):
        is_plain_number = feature.kind == "number" and not feature.stored_as
        if is_plain_number and feature.name not in amounts:
            storage = storage_of_dates(feature.name, column.numbers())
            if storage is not None and not HistoryColumn.parse(feature.name):
                feature = replace(feature, kind="datetime", stored_as=storage)
        features.append(feature)
    return replace(schema, features=tuple(features))


def findings_about_spellings(schema: Schema) -> list[Finding]:
    """Say which variants were joined, and which numbers are read as dates."""
    findings = []
    for feature in schema.features:
        if feature.variants:
            variant = feature.variants[0]
            findings.append(
                VARIANTS_JOINED.finding(
                    column=feature.name,
                    count=len(feature.variants),
                    variant=variant,
                    category=feature.category_index.usual_spelling(variant),
                )
            )
        elif feature.stored_as == SERIAL_DAYS:
            findings.append(SERIALS_READ_AS_DATES.finding(column=feature.name))
        elif feature.has_numeric_dates:
            layout = feature.stored_as.upper()
            findings.append(DIGITS_READ_AS_DATES.finding(column=feature.name, layout=layout))
    return findings
