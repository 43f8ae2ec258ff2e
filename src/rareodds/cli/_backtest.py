"""``rareodds backtest``."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rareodds._commands.outcomes.count_flags import refuse_alert_flags
from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import LearningFlags, ReadingFlags, RoleFlags
from rareodds.cli._flags import THRESHOLD, flag
from rareodds.cli._rule_flags import RuleFlags

if TYPE_CHECKING:
    from rareodds._commands.predicting.hard_cap import HardCap

_PERIODS = "Periods"


@dataclass(frozen=True)
class _PeriodFlags:
    """The flags that lay out the periods, and the rows that train each one's model."""

    period: Annotated[
        str,
        flag(
            "--per PERIOD",
            "How often a model is fitted: hour, day, week, month, or a length such as 2w. For a "
            "--time of numbers, give a number. The default is month.",
            _PERIODS,
        ),
    ] = "month"
    test_from: Annotated[
        str | None,
        flag(
            "--test-from WHEN",
            "When the first period begins. The default is the first one with enough known events "
            "before it.",
            _PERIODS,
        ),
    ] = None
    window: Annotated[
        str | None,
        flag(
            "--window LENGTH",
            "Train on only this much of the latest known rows, such as 90d. The default is all.",
            _PERIODS,
        ),
    ] = None


@dataclass(frozen=True)
class _AlertFlags(RuleFlags):
    """The flags of the rules and of a hard cap, whose periods need not be the backtest's."""

    per: Annotated[
        str | None,
        flag(
            "--alerts-per PERIOD",
            "The period in which --alerts are counted: hour, day, week, month or a column. The "
            "default is --per.",
            THRESHOLD,
        ),
    ] = None
    top: Annotated[
        int | None,
        flag("--top K", "Also judge a hard cap, which flags the K highest scores.", THRESHOLD),
    ] = None
    top_per: Annotated[
        str | None,
        flag(
            "--top-per PERIOD",
            "The period in which --top is counted: hour, day, week or month. The default is --per.",
            THRESHOLD,
        ),
    ] = None
    top_by: flags.TopBy = None

    def refuse_for_counts(self) -> None:
        # The field has the name of the flag that it replaces, which here means another thing.
        refuse_alert_flags({"--alerts-per": self.per})
        super().refuse_for_counts()

    def check_periods(self) -> None:
        """Refuse a period in which nothing is counted."""
        pairs = {"alerts": (self.alerts, self.per), "top": (self.top, self.top_per)}
        for name, (count, period) in pairs.items():
            if period is not None and count is None:
                raise InputError(
                    f"--{name}-per means nothing without --{name}.",
                    f"Add --{name}, or drop --{name}-per.",
                )

    def cap(self) -> "HardCap | None":
        """Return the hard cap that the flags ask for, if any."""
        from rareodds._commands.predicting.hard_cap import HardCap

        return HardCap.of(self.top, self.top_per, self.top_by)


def backtest(
    data: flags.Data,
    role_flags: RoleFlags,
    period_flags: _PeriodFlags,
    learning_flags: LearningFlags,
    alert_flags: _AlertFlags,
    reading_flags: ReadingFlags,
    keep: flags.Keep = None,
    ratio: flags.Ratio = None,
    sampling: flags.Sampling = "auto",
    calibration: flags.Calibration = "auto",
    by: flags.SeveralBy = None,
    out: flags.OutFolder = Path("rareodds-backtest"),
    as_json: flags.Json = False,
) -> None:
    """Score each period with what was known by then, and say how often to refit."""
    from rareodds._commands.backtest.command import BacktestRequest, backtest_file
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    roles = learning_flags.completed(role_flags)
    if roles.has_counts:
        alert_flags.refuse_for_counts()
    alert_flags.check_periods()
    parameters = {"keep": keep, "ratio": ratio, "sampling": sampling, "calibration": calibration}
    with ExitStack() as until_written:
        with showing_progress() as observer:
            request = BacktestRequest(
                data=reading_flags.data_file(data, observer),
                roles=roles,
                learning=learning_flags.learning_options(),
                rule=alert_flags.rule_for(roles),
                per=period_flags.period,
                start=period_flags.test_from,
                window=period_flags.window,
                cap=alert_flags.cap(),
                by=by or (),
                parameters=parameters,
                outputs=report_files(out),
            )
            reported = until_written.enter_context(backtest_file(request))
            observer.step("writing the report")
        write_and_print_report(reported, out, as_json)
