"""``rareodds sweep``."""

from pathlib import Path
from typing import Annotated

from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import ExperimentFlags, LearningFlags, ReadingFlags, RoleFlags
from rareodds.cli._flags import flag

_Tolerance = Annotated[
    float | None,
    flag(
        "--tolerance F",
        "The share by which the log loss may get worse. The default is 0.02, or 2%. For counts it "
        "is a share of the deviance, and by default a twentieth of what the model explains.",
    ),
]
_Repeats = Annotated[
    int, flag("--repeats N", "The number of fits at each keep rate. The default is 3.")
]


def sweep(
    data: flags.Data,
    role_flags: RoleFlags,
    learning_flags: LearningFlags,
    experiment_flags: ExperimentFlags,
    reading_flags: ReadingFlags,
    keep: flags.SeveralKeeps = None,
    tolerance: _Tolerance = None,
    repeats: _Repeats = 3,
    out: flags.OutFolder = Path("rareodds-sweep"),
    as_json: flags.Json = False,
) -> None:
    """Find out how many of the negatives can be dropped."""
    from rareodds._commands.studies import sweep_file
    from rareodds.cli._reports import build_experiment, write_and_print_report

    roles = learning_flags.completed(role_flags)
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        experiment = build_experiment(data_file, roles, learning_flags, experiment_flags, out)
        reported = sweep_file(experiment, keep or (), tolerance, repeats)

    write_and_print_report(reported, out, as_json)
