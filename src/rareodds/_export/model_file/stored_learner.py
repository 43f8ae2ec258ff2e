"""A fitted learner and the pilot, as the model file holds them."""

from typing import Annotated, Any, Literal, Self, cast

from msgspec import Meta, Struct, convert, field, structs

from rareodds._core.labels import Labels
from rareodds._export.model_file.archive import Members, add_numbered_members
from rareodds._export.model_file.json_values import NonNegative, Number, Positive, Share
from rareodds._export.model_file.stored_schema import StoredSchema
from rareodds._features.schema import Schema
from rareodds._learners.linear.model import MISSING, PortableLinear, Term
from rareodds._learners.loaded import LoadedLearner
from rareodds._learners.protocol import Portable
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._sampling.pilot import Pilot

#: The learners that a downsampled model in a file may have.
LearnerKind = Literal[
    "Blend", "BoostedTrees", "Forest", "LGBMClassifier", "LGBMRegressor", "Logistic", "Poisson"
]
_LEARNERS_OF_FAMILY = {
    "binomial": ("Blend", "BoostedTrees", "Forest", "LGBMClassifier", "Logistic"),
    "poisson": ("Blend", "BoostedTrees", "LGBMRegressor", "Poisson"),
}
_LINEAR_LEARNERS = ("Logistic", "Poisson")


class StoredEstimator(Struct):
    """An estimator's class and parameters.

    Its two conversions need scikit-learn, so they are in `parameters`: `describe` and `rebuild`.
    """

    kind: str
    parameters: dict[str, Any]


class _ThreadParameters(Struct):
    """The one parameter of an estimator that scoring reads."""

    n_jobs: int | None = None


def n_jobs_in(parameters: dict[str, Any]) -> int | None:
    """Check and return an estimator's ``n_jobs``."""
    return convert(parameters, _ThreadParameters).n_jobs


class StoredTrees(Struct):
    """An ensemble of tree models, each of which is a member of the archive in LightGBM's text."""

    kind: Literal["boosted", "forest", "probability"]
    intercept: Number
    files: Annotated[list[str], Meta(min_length=1)]
    #: For each of those models, the number of the split that it learnt from.
    member: list[int]

    @classmethod
    def of(cls, ensemble: TreeEnsemble, members: Members) -> Self:
        """Store the ensemble, and add its models' text to `members`."""
        texts = [model.text.encode() for model in ensemble.models]
        return cls(
            kind=ensemble.kind,
            intercept=ensemble.intercept,
            files=add_numbered_members(members, "trees", "txt", texts),
            member=list(ensemble.member),
        )

    def to_ensemble(self, schema: Schema, members: Members) -> TreeEnsemble:
        if len(self.member) != len(self.files):
            raise ValueError("the tree models don't each have the number of a split")
        models = [TreeModel(members[file].decode()) for file in self.files]
        for model in models:
            # LightGBM's native code may crash on a damaged model, so it must never get one.
            model.validate(len(schema.matrix_columns), raw=self.kind == "boosted")
        return TreeEnsemble(
            models=models, member=self.member, kind=self.kind, intercept=self.intercept
        )


class StoredTerm(Struct):
    """One term of a linear model."""

    matrix_column: Annotated[int, Meta(ge=0)] = field(name="slot")
    category: Annotated[int, Meta(ge=MISSING)] | None = field(name="level")
    coefficient: Number
    half_width: NonNegative
    mean: Number
    trouble: Literal["", "separated", "collinear", "wild"]
    rows: Annotated[int, Meta(ge=0)] | None

    @classmethod
    def of(cls, term: Term) -> Self:
        return cls(
            matrix_column=term.matrix_column,
            category=term.category,
            coefficient=term.coefficient,
            half_width=term.half_width,
            mean=term.mean,
            trouble=term.trouble,
            rows=term.rows,
        )

    def to_term(self) -> Term:
        return Term(
            matrix_column=self.matrix_column,
            category=self.category,
            coefficient=self.coefficient,
            half_width=self.half_width,
            mean=self.mean,
            trouble=self.trouble,
            rows=self.rows,
        )


class StoredLinear(Struct):
    """A logistic or a Poisson regression."""

    intercept: Number
    terms: list[StoredTerm]
    references: tuple[Number, ...]
    spreads: tuple[NonNegative, ...]

    @classmethod
    def of(cls, linear: PortableLinear) -> Self:
        return cls(
            intercept=linear.intercept,
            terms=[StoredTerm.of(term) for term in linear.terms],
            references=linear.references,
            spreads=linear.spreads,
        )

    def to_linear(self, schema: Schema) -> PortableLinear:
        linear = PortableLinear(
            schema=schema,
            intercept=self.intercept,
            terms=tuple(term.to_term() for term in self.terms),
            references=self.references,
            spreads=self.spreads,
        )
        linear.validate()
        return linear


class StoredPortable(Struct, kw_only=True):
    """What a learner has learnt: its schema, and either trees or a linear model."""

    schema: StoredSchema
    trees: StoredTrees | None = None
    linear: StoredLinear | None = None

    @classmethod
    def of(cls, portable: Portable, members: Members) -> Self:
        """Store what was learnt, and add its tables and trees to `members`."""
        schema = StoredSchema.of(portable.schema, members)
        if isinstance(portable, PortableTrees):
            return cls(schema=schema, trees=StoredTrees.of(portable.ensemble, members))
        return cls(schema=schema, linear=StoredLinear.of(portable))

    def to_portable(self, learner_kind: str, members: Members) -> Portable:
        schema = self.schema.to_schema(members)
        if learner_kind in _LINEAR_LEARNERS and self.linear is not None:
            return self.linear.to_linear(schema)
        if learner_kind not in _LINEAR_LEARNERS and self.trees is not None:
            return PortableTrees(self.trees.to_ensemble(schema, members), schema)
        raise ValueError(f"the {learner_kind} has learnt nothing")


class StoredLearner(StoredPortable):
    """A downsampled model's learner: its class and parameters, and what it has learnt."""

    kind: LearnerKind
    parameters: dict[str, Any]

    @classmethod
    def of_learner(cls, learner: StoredEstimator, portable: Portable, members: Members) -> Self:
        """Store the learner, and add its tables and trees to `members`."""
        return cls(
            kind=cast(LearnerKind, learner.kind),
            parameters=learner.parameters,
            **structs.asdict(StoredPortable.of(portable, members)),
        )

    def to_learner(self, labels: Labels, members: Members) -> LoadedLearner:
        portable = self.to_portable(self.kind, members)
        if self.kind not in _LEARNERS_OF_FAMILY[labels.family]:
            raise ValueError(f"a {self.kind} doesn't learn this kind of outcome")
        if labels.family != "binomial" and portable.from_probabilities:
            raise ValueError("the trees of a count model give probabilities")
        return LoadedLearner(portable, labels, self.kind, n_jobs_in(self.parameters))


class StoredPilot(Struct):
    """The pilots, where they are a term of the score."""

    schema: StoredSchema
    ensembles: Annotated[list[StoredTrees], Meta(min_length=1)] = field(name="members")
    mean_negative: Share
    sampling_scale: Positive = field(name="level")
    cap: Share
    geometric: bool

    @classmethod
    def of(cls, pilot: Pilot, members: Members) -> Self:
        """Store the pilots, and add their tables and trees to `members`."""
        return cls(
            schema=StoredSchema.of(pilot.schema, members),
            ensembles=[StoredTrees.of(ensemble, members) for ensemble in pilot.members],
            mean_negative=pilot.mean_negative,
            sampling_scale=pilot.sampling_scale,
            cap=pilot.cap,
            geometric=pilot.geometric,
        )

    def to_pilot(self, members: Members) -> Pilot:
        schema = self.schema.to_schema(members)
        return Pilot(
            schema=schema,
            members=[ensemble.to_ensemble(schema, members) for ensemble in self.ensembles],
            mean_negative=self.mean_negative,
            sampling_scale=self.sampling_scale,
            cap=self.cap,
            geometric=self.geometric,
        )
