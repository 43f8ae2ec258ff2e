"""What a model file's manifest must hold. Keys that are not named here are ignored."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert

from rareodds._core.decision import Decision
from rareodds._core.results import Finding
from rareodds._features.columns import FeatureKind
from rareodds._learners.linear import FURTHEST, MISSING
from rareodds._models.record import Recalibration

# A keep rate of 1, or a threshold that flags nothing, may lie a rounding step beyond 1.
_ROUNDING = 1e-9
# The largest 32-bit float. No sum of numbers below it can overflow a double.
_HUGE = 3.4e38
# A number's bin is held in a byte.
_MOST_BINS = 250

Count = Annotated[int, Meta(gt=0, le=2**62)]
Number = Annotated[float, Meta(ge=-_HUGE, le=_HUGE)]
NonNegative = Annotated[float, Meta(ge=0, le=_HUGE)]
Positive = Annotated[float, Meta(gt=0, le=_HUGE)]
Probability = Annotated[float, Meta(ge=0, le=1 + _ROUNDING)]
Share = Annotated[float, Meta(gt=0, le=1 + _ROUNDING)]


class StoredClasses(Struct):
    dtype: Annotated[str, Meta(pattern=r"^[<>|=]([biuf][1248]|U[0-9]{1,5}|O)$")]
    values: tuple[str | bool | int | float, str | bool | int | float]


class StoredFeature(Struct):
    name: str
    kind: FeatureKind
    levels: tuple[str, ...]
    complete: bool
    stored_as: str
    # Format 1 lacks these.
    rates: str | None = None
    typical: tuple[float, ...] = ()
    verbatim: bool = False


class StoredRates(Struct):
    """A member of its own."""

    values: Annotated[tuple[str, ...], Meta(min_length=1)]
    lift: list[NonNegative]
    share: list[NonNegative]

    def __post_init__(self) -> None:
        if not len(self.values) == len(self.lift) == len(self.share):
            raise ValueError("a table of values has columns of different lengths")


class StoredSchema(Struct):
    named: bool
    features: list[StoredFeature]

    def __post_init__(self) -> None:
        if len({feature.name for feature in self.features}) < len(self.features):
            raise ValueError("two features have one name")


class StoredTrees(Struct):
    kind: Literal["boosted", "forest", "probability"]
    intercept: Number
    files: Annotated[list[str], Meta(min_length=1)]
    member: list[int]

    def __post_init__(self) -> None:
        if len(self.member) != len(self.files):
            raise ValueError("not every model has a member")


class Threads(Struct):
    """The one parameter of a learner or a classifier that scoring reads."""

    n_jobs: int | None = None


class StoredScale(Struct):
    """The same for a calibrator."""

    scale: Literal["probability", "logit"]


class StoredTerm(Struct):
    slot: Annotated[int, Meta(ge=0)]
    level: Annotated[int, Meta(ge=MISSING)] | None
    coefficient: Number
    half_width: NonNegative
    mean: Number
    trouble: Literal["", "separated", "collinear", "wild"]


class StoredLinear(Struct):
    intercept: Number
    terms: list[StoredTerm]
    references: tuple[Number, ...]
    spreads: tuple[NonNegative, ...]


class BareLearner(Struct, kw_only=True):
    schema: StoredSchema
    trees: StoredTrees | None = None
    linear: StoredLinear | None = None


class StoredLearner(BareLearner):
    kind: Literal["BoostedTrees", "Forest", "LGBMClassifier", "Logistic"]
    parameters: Threads


class StoredPilot(Struct):
    schema: StoredSchema
    members: Annotated[list[StoredTrees], Meta(min_length=1)]
    mean_negative: Share
    level: Positive
    cap: Share
    # Format 1 lacks it.
    geometric: bool = True


class StoredCurve(Struct):
    method: Literal["formula", "platt", "beta", "isotonic"]
    a: Positive
    b: Positive
    c: Number
    d: Number
    resolution: Probability
    knots: tuple[float, ...]
    levels: tuple[Probability, ...]

    def __post_init__(self) -> None:
        rising = all(first < second for first, second in pairwise(self.knots))
        if not rising or len(self.knots) != len(self.levels):
            raise ValueError("the curve's knots don't rise, or don't each have a level")


class StoredFacts(Struct):
    rows: Count
    positives: Count
    table_keep_rate: Share
    sampling: Literal["informed", "uniform", "none"]
    held_out_by: Literal["rows", "groups", "time"]
    seed: int
    versions: dict[str, str]


class StoredProfile(Struct):
    name: str
    kind: FeatureKind
    missing: Probability
    points: tuple[float, ...]
    levels: tuple[str, ...]
    shares: tuple[Probability, ...]

    def __post_init__(self) -> None:
        far = self.kind == "datetime" and any(abs(each) > FURTHEST for each in self.points)
        own = self.levels if self.kind == "category" else self.points
        if far or not len(own) == len(self.shares) == len(self.levels) + len(self.points):
            raise ValueError("a column's profile doesn't suit its kind")


class StoredBins(Struct):
    edges: Annotated[tuple[float, ...], Meta(max_length=_MOST_BINS)]
    levels: Annotated[tuple[str, ...], Meta(max_length=_MOST_BINS)]
    shares: tuple[Probability, ...]
    size: NonNegative
    tail_size: NonNegative

    def __post_init__(self) -> None:
        whole = not self.shares or (
            abs(sum(self.shares) - 1) < 1e-6 and min(self.size, self.tail_size) > 0.5
        )
        if not whole or not all(first < second for first, second in pairwise(self.edges)):
            raise ValueError("a column's edges don't rise, or its shares don't add up")


class StoredPopulation(Struct):
    """A member of its own."""

    columns: list[StoredProfile]
    centres: tuple[Number, ...]
    sizes: tuple[NonNegative, ...]
    bins: tuple[StoredBins, ...] = ()


class Manifest(Struct, tag_field="kind"):
    versions: dict[str, str]
    classes: StoredClasses
    source: dict[str, str]


class BoostedManifest(Manifest, tag="BoostedTrees"):
    parameters: Threads
    learner: BareLearner


class ForestManifest(BoostedManifest, tag="Forest"):
    pass


class LogisticManifest(BoostedManifest, tag="Logistic"):
    pass


class DecisionRanges(Struct):
    """What the numbers of a `Decision` can be."""

    threshold: Probability | None
    tp: NonNegative
    fp: NonNegative
    fn: NonNegative
    tn: NonNegative
    accuracy: Probability
    precision: Probability
    recall: Probability
    specificity: Probability
    f1: Probability
    alert_rate: Probability


class DecidingManifest(Manifest):
    event: Literal[0, 1]
    rule: dict[str, Any]
    threshold: Probability | None
    decision: Decision
    findings: list[Finding]

    def __post_init__(self) -> None:
        convert(self.decision, DecisionRanges, from_attributes=True)


class CalibratorManifest(DecidingManifest, tag="Calibrator"):
    parameters: StoredScale
    curve: StoredCurve
    trained_keep_rate: Share | None


class ClassifierManifest(DecidingManifest, tag="DownsampledClassifier"):
    parameters: Threads
    learner: StoredLearner
    curve: StoredCurve | None
    keep_rate: Share
    log_trained_keep_rate: Annotated[float, Meta(ge=-_HUGE, le=_ROUNDING)]
    pilot: StoredPilot | None
    # Format 1 lacks these.
    facts: StoredFacts | None = None
    recalibrations: tuple[Recalibration, ...] = ()


AnyManifest = (
    BoostedManifest | ForestManifest | LogisticManifest | CalibratorManifest | ClassifierManifest
)
