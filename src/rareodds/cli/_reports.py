"""What the commands that write a report share."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from rareodds._files.data_file import DataFile
from rareodds._report.folder import report_files, write_folder
from rareodds._report.pages import opening
from rareodds._workflows.on_files.reported import Reported
from rareodds._workflows.page import text_of
from rareodds._workflows.study_result import Study
from rareodds.cli._console import note, note_findings, say, say_json
from rareodds.cli._flag_groups import LearningFlags, RoleFlags, TestingFlags

if TYPE_CHECKING:
    from rareodds._workflows.on_files.loading import Experiment


def experiment_of(
    data: DataFile, roles: RoleFlags, learning: LearningFlags, testing: TestingFlags, folder: Path
) -> "Experiment":
    """What the flags of a study or a sweep ask for."""
    from rareodds._workflows.on_files.loading import Experiment

    outputs = report_files(folder)
    return Experiment(data, roles, learning.options(), **vars(testing), outputs=outputs)


def deliver(reported: Reported, folder: Path, as_json: bool) -> None:
    """Write the report, then print the result."""
    result = reported.result
    page = write_folder(reported, folder)
    note_findings(result.findings)
    if as_json:
        note(f"Report: {page}")
        say_json(result)
        return
    say(text_of(result))
    if (sampled := getattr(result, "sampled_threshold", None)) is not None:
        say(f"On the scale of the uncorrected scores, the threshold is {sampled:.4g}")
    if isinstance(result, Study):
        say("\n" + textwrap.fill(" ".join(opening(result)[-1]), 88))
    say(f"\nReport: {page}")
