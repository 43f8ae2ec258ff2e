"""Which policy to follow, how often to refit, and the reasons in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from rareodds._core.metrics.intervals import TINY_DIVISOR
from rareodds._models.fitting.diagnosis import ENOUGH_EVENTS
from rareodds._support.grammar import fill_in
from rareodds._workflows.backtest.level import Level
from rareodds._workflows.backtest.outcomes import Outcome
from rareodds._workflows.backtest.result import (
    ENOUGH_PERIODS,
    FROZEN,
    RECALIBRATE,
    REFIT,
    AnyAgeing,
)
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.evaluation.measuring import AnyEvaluation, loss_of, metric_names

#: A loss that is higher by less than this share is not worth any work. For rare events, that is
#: about what predictions cost which are all a fifth too high, in log loss and in deviance alike.
#: Frequent counts show an error more plainly: at a mean of 1, it is what 8% too high costs.
MATERIAL_SHARE = 0.005
# A smaller share would be written as 0.0%.
_LEAST_WRITTEN_SHARE = 0.0005

_DOING = {RECALIBRATE: "Recalibrating", REFIT: "Refitting"}
_COMPARED = {FROZEN: "the frozen model", RECALIBRATE: "recalibrating"}


@dataclass(frozen=True)
class Gain:
    """By what share of a simpler policy's loss another policy's is lower."""

    share: float
    low: float
    high: float

    @property
    def is_material(self) -> bool:
        """Whether the gain is large enough to be worth some work."""
        return self.share >= MATERIAL_SHARE

    @property
    def counts(self) -> bool:
        """Whether the gain is both clear and material."""
        return self.low > 0 and self.is_material

    @property
    def is_absent(self) -> bool:
        """Whether the two policies gave every row the same prediction."""
        return self.share == self.low == self.high == 0

    def compared_with(self, simpler: str, outcome: Outcome) -> str:
        """Write the gain, as in "2.0% less log loss than recalibrating (95% interval ...)"."""
        loss, predictions = outcome.loss_in_words, outcome.predictions
        if self.is_absent:
            return f"the very same {predictions} as {simpler}, so there was nothing to compare"
        if max(abs(self.low), abs(self.high)) < _LEAST_WRITTEN_SHARE:
            return f"the same {loss} as {simpler}, to within {_LEAST_WRITTEN_SHARE:.2%}"
        direction, sign = ("less", 1) if self.share >= 0 else ("more", -1)
        low, high = sorted([sign * self.low, sign * self.high])
        return (
            f"{abs(self.share):.1%} {direction} {loss} than {simpler} "
            f"(95% interval {low:z.1%} to {high:z.1%})"
        )


#: Each policy's gain over each simpler one, by the pair (simpler, other).
Gains = dict[tuple[str, str], Gain]


def gains_of(differences: Sequence[Difference], policies: dict[str, AnyEvaluation]) -> Gains:
    """Read the gains from the paired differences between these policies."""
    gains = {}
    for found in differences:
        simpler = policies[found.first]
        if found.metric == metric_names(simpler).loss:
            low, high = found.interval
            # Counts that never vary have a deviance of 0.
            loss = max(loss_of(simpler), TINY_DIVISOR)
            shares = (-value / loss for value in (found.difference, high, low))
            gains[found.first, found.second] = Gain(*shares)
    return gains


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The evidence, and what follows from it."""

    outcome: Outcome
    gains: Gains
    base_rate_moved: bool
    #: None if that was not tested.
    relation_changed: bool | None
    ageing: Sequence[AnyAgeing]
    #: The number of periods that were judged, and what one is called, such as "month".
    periods: int
    period_word: str
    #: The number of rows with events in those periods.
    events: int
    has_sliding_window: bool

    @property
    def recommended(self) -> str:
        """The simplest policy, unless more work answers a change and brings a gain that counts."""
        of_recalibrating = self.gains[FROZEN, RECALIBRATE]
        # A base rate is seen to move long before the gain from following it becomes clear.
        follows_base_rate = self.base_rate_moved and of_recalibrating.is_material
        follows_relation = self.relation_changed and of_recalibrating.counts
        simpler = RECALIBRATE if follows_base_rate or follows_relation else FROZEN
        return REFIT if self.relation_changed and self.gains[simpler, REFIT].counts else simpler

    @property
    def refit_every(self) -> int | None:
        """After how many periods to refit, so that no model in use is materially worse for it."""
        if self.recommended != REFIT:
            return None
        oldest_good_age = 0
        for aged in self.ageing:
            # Refitting is known to be needed, so a loss need not be clear to count here.
            if aged.extra_loss >= MATERIAL_SHARE:
                break
            oldest_good_age = aged.age
        return oldest_good_age + 1

    def conclusion(self, level: Level) -> str:
        """Say what to do in the first sentence, and why in the others.

        `level` is that of the recommended policy.
        """
        if self.periods < 2:
            return (
                f"One {self.period_word} is too little to say how often to refit. The policies "
                "differ only from the second one on."
            )
        if self.recommended == REFIT:
            return " ".join(self._for_refitting())
        if self.recommended == FROZEN:
            sentences = [*self._advice_for_frozen(level), *self._against_recalibrating()]
        else:
            sentences = self._for_recalibrating(level)
        return " ".join([*sentences, *self._against_refitting()])

    def _lack_of_evidence(self) -> str | None:
        """Say why the backtest can't show that refits are needless, if it can't."""
        if self.periods < ENOUGH_PERIODS:
            return f"These {self._count(self.periods)} are too few to say how often to refit."
        if self.gains[FROZEN, REFIT].is_absent:
            return "No later model differed from the first, so the need for refits is untested."
        if self.events < ENOUGH_EVENTS:
            events = "{count:This|These} {count:,} " + self.outcome.events + " {count:is|are}"
            return f"{fill_in(events, count=self.events)} too few to say how often to refit."
        return None

    def _where_off(self, level: Level) -> str | None:
        """Say where the level was far off, if it was anywhere."""
        if level.periods_off:
            return f"in {len(level.periods_off):,} of the {self._count(self.periods)}"
        return f"in the {self._count(self.periods)} together" if level.is_off_overall else None

    def _for_refitting(self) -> list[str]:
        every = self.refit_every
        assert every is not None
        sentences = [
            f"Refit every {self.period_word if every == 1 else self._count(every)}.",
            "The features pointed to the event in different ways at different times, which no "
            "recalibration mends. The cause may be a lasting change, or passing bursts of events.",
            self._compare(FROZEN, REFIT),
            self._compare(RECALIBRATE, REFIT),
        ]
        too_old = [aged for aged in self.ageing if aged.age >= every]
        if too_old:
            aged = too_old[0]
            sentences.append(
                f"A model that was {self._count(aged.age)} old had {aged.extra_loss:.1%} more "
                f"{self.outcome.loss_in_words} than a new one."
            )
            if aged.interval[0] <= 0:
                sentences.append("That may be chance, so the advice errs on the safe side.")
        elif self.ageing:
            sentences.append(
                f"A model that was {self._count(self.ageing[-1].age)} old was still about as good "
                "as a new one, and no older one could be compared."
            )
        if not self.has_sliding_window:
            sentences.append("Training on only a window of the latest rows may do better still.")
        return sentences

    def _for_recalibrating(self, level: Level) -> list[str]:
        doubts = []
        if where := self._where_off(level):
            doubts.append(f"Even so, the number of events predicted was far off {where}.")
        if lack := self._lack_of_evidence():
            doubts.append(lack)
        reassurance = "" if doubts else ", with no need for regular refits"
        return [
            f"Recalibrate every {self.period_word}{reassurance}.",
            "The base rate has clearly moved." if self.base_rate_moved else "The rows changed.",
            self._compare(FROZEN, RECALIBRATE),
            *doubts,
        ]

    def _advice_for_frozen(self, level: Level) -> list[str]:
        lack = self._lack_of_evidence()
        if where := self._where_off(level):
            return [
                f"Monitor the model: the number of events that it predicted was far off {where}.",
                lack or "Neither regular refits nor recalibrations were shown to mend that.",
            ]
        if lack:
            return [lack, "Monitor the model, and try again when there are more rows."]
        needless = "refits or recalibrations"
        if self.gains[FROZEN, RECALIBRATE].is_absent:
            needless = "refits"
        return [
            f"Leave the model frozen: these {self._count(self.periods)} show no need for regular "
            f"{needless}."
        ]

    def _against_recalibrating(self) -> list[str]:
        gain = self.gains[FROZEN, RECALIBRATE]
        sentences = [self._compare(FROZEN, RECALIBRATE)]
        if gain.counts:
            sentences.append(
                "The base rate did not move, so that only mends a chance error of the first model, "
                "which needs doing once."
            )
        elif self.base_rate_moved and gain.is_absent:
            sentences.append("The base rate did move, but no recalibration followed it.")
        elif self.base_rate_moved:
            sentences.append("The base rate did move, but following it brought little or no gain.")
        return sentences

    def _against_refitting(self) -> list[str]:
        gain = self.gains[self.recommended, REFIT]
        sentences = [self._compare(self.recommended, REFIT)]
        if gain.counts and self.relation_changed is None:
            sentences.append(
                "The events are too few to tell whether that comes from a change or from having "
                "more rows. Fit on all the rows now, and try again when there are more."
            )
        elif gain.counts:
            cause = "chance in the first fit" if self.has_sliding_window else "having more rows"
            sentences.append(
                "But no change was found in how the features point to the event, so that gain "
                f"seems to come from {cause}. Fit on all the rows now, and again whenever they "
                "have doubled."
            )
        elif gain.is_material:
            sentences.append("That may be chance, and more periods would tell.")
        return sentences

    def _compare(self, simpler: str, other: str) -> str:
        gain = self.gains[simpler, other].compared_with(_COMPARED[simpler], self.outcome)
        return f"{_DOING[other]} had {gain}."

    def _count(self, periods: int) -> str:
        return f"{periods:,} {self.period_word}{'' if periods == 1 else 's'}"
