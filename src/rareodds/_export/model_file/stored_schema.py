"""A schema and its features, as the model file holds them."""

import json
from dataclasses import asdict
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct, convert, field

from rareodds._core.time.date_spellings import ISO, SPELLINGS
from rareodds._core.time.date_steps import DateSteps
from rareodds._core.time.date_styles import DateStyle
from rareodds._export.model_file.archive import Members, add_numbered_members
from rareodds._export.model_file.json_values import NonNegative, to_member
from rareodds._features.columns import FeatureKind
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.spellings.file_spelling import FileSpelling
from rareodds._features.value_rates import ValueRates
from rareodds._learners.linear.model import FURTHEST

_Seconds = Annotated[float, Meta(ge=-FURTHEST, le=FURTHEST)]


class StoredRates(Struct):
    """The table of a target-encoded feature. It is a member of the archive by itself."""

    values: Annotated[tuple[str, ...], Meta(min_length=1)]
    lift: list[NonNegative]
    share: list[NonNegative]

    @classmethod
    def of(cls, rates: ValueRates) -> Self:
        return cls(values=rates.values, lift=rates.lift.tolist(), share=rates.share.tolist())

    def to_rates(self) -> ValueRates:
        if not len(self.values) == len(self.lift) == len(self.share):
            raise ValueError("a table of values has columns of different lengths")
        return ValueRates(
            values=self.values,
            lift=np.array(self.lift, np.float32),
            share=np.array(self.share, np.float32),
        )


class StoredDateSteps(Struct):
    """The coarse reading of a date."""

    end: _Seconds
    length: Annotated[float, Meta(ge=1, le=FURTHEST)]
    later: _Seconds | None
    reads_weekday: bool

    def to_steps(self) -> DateSteps:
        return DateSteps(self.end, self.length, self.later, self.reads_weekday)


class StoredFeature(Struct):
    """How one column is read."""

    name: str
    kind: FeatureKind
    categories: tuple[str, ...] = field(name="levels")
    complete: bool
    stored_as: str
    #: The name of the member that holds its `StoredRates`, if it is target-encoded.
    rates_member: str | None = field(name="rates")
    typical: tuple[float, ...]
    verbatim: bool
    codes_by_value: bool
    date_steps: StoredDateSteps | None
    joins_variants: bool
    variants: tuple[str, ...]
    missing_marks: tuple[str, ...]
    decimal_comma: bool
    date_order: str | None
    latest_year: int | None
    date_spellings: tuple[str, ...]

    @classmethod
    def of(cls, feature: Feature, members: Members) -> Self:
        """Store the feature, and add any table of its values to `members`."""
        steps = feature.date_steps
        rates_member = None
        if feature.rates is not None:
            table = to_member(StoredRates.of(feature.rates))
            [rates_member] = add_numbered_members(members, "values", "json", [table])
        return cls(
            name=feature.name,
            kind=feature.kind,
            categories=feature.categories,
            complete=feature.complete,
            stored_as=feature.stored_as,
            rates_member=rates_member,
            typical=feature.typical,
            verbatim=feature.verbatim,
            codes_by_value=feature.codes_by_value,
            date_steps=None if steps is None else StoredDateSteps(**asdict(steps)),
            joins_variants=feature.joins_variants,
            variants=feature.variants,
            missing_marks=feature.spelling.missing_marks,
            decimal_comma=feature.spelling.decimal_comma,
            date_order=feature.spelling.date_order,
            latest_year=feature.spelling.latest_year,
            date_spellings=feature.spelling.date_spellings,
        )

    def to_feature(self, members: Members) -> Feature:
        rates = None
        if self.rates_member is not None:
            rates = convert(json.loads(members[self.rates_member]), StoredRates).to_rates()
        # Making the style checks it.
        style = DateStyle(self.date_order, self.latest_year)
        if not {ISO, *SPELLINGS}.issuperset(self.date_spellings):
            raise ValueError(f"the feature {self.name!r} has an unknown spelling of dates")
        feature = Feature(
            name=self.name,
            kind=self.kind,
            categories=self.categories,
            complete=self.complete,
            stored_as=self.stored_as,
            rates=rates,
            typical=self.typical,
            verbatim=self.verbatim,
            codes_by_value=self.codes_by_value,
            date_steps=None if self.date_steps is None else self.date_steps.to_steps(),
            joins_variants=self.joins_variants,
            variants=self.variants,
            spelling=FileSpelling(
                self.missing_marks,
                self.decimal_comma,
                style.order,
                style.latest_year,
                self.date_spellings,
            ),
        )
        # A category has values and no typical one, and any other kind is the other way round.
        of_other_kind = feature.typical if feature.kind == "category" else feature.values
        if of_other_kind or len(feature.typical) not in (0, feature.width):
            raise ValueError(f"the feature {feature.name!r} holds what its kind has no use for")
        return feature


class StoredSchema(Struct):
    """The features that a learner or a pilot reads."""

    named: bool
    features: list[StoredFeature]

    @classmethod
    def of(cls, schema: Schema, members: Members) -> Self:
        """Store the schema, and add its features' tables to `members`."""
        features = [StoredFeature.of(feature, members) for feature in schema.features]
        return cls(named=schema.named, features=features)

    def to_schema(self, members: Members) -> Schema:
        names = {feature.name for feature in self.features}
        if len(names) < len(self.features):
            raise ValueError("two features have the same name")
        features = tuple(feature.to_feature(members) for feature in self.features)
        return Schema(features=features, named=self.named)
