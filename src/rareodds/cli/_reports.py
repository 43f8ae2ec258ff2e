"""What the commands that write a report share. They import it late, as they do their work."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from rareodds._commands.reported import Reported
from rareodds._core.thresholds.text import threshold_text
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._report.folder import report_files, write_folder
from rareodds._report.pages import opening
from rareodds._workflows.page import text_of
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.study_result import Study
from rareodds.cli._console import print_findings, print_json, print_note, print_result
from rareodds.cli._flag_groups import ExperimentFlags, LearningFlags

if TYPE_CHECKING:
    from rareodds._commands.loading import Experiment

# A study's recommendation is about as wide as the table that stands above it.
_PARAGRAPH_WIDTH = 88


def build_experiment(
    data_file: DataFile,
    roles: Roles,
    learning_flags: LearningFlags,
    experiment_flags: ExperimentFlags,
    folder: Path,
) -> "Experiment":
    """Return what the flags of a study or a sweep ask for."""
    # This module loads scikit-learn, which `monitor` does without.
    from rareodds._commands.loading import Experiment

    return Experiment(
        data_file,
        roles,
        learning_flags.learning_options(),
        **vars(experiment_flags),
        outputs=report_files(folder),
    )


def write_and_print_report(reported: Reported, folder: Path, as_json: bool) -> None:
    """Write the report's folder, and then print the findings and the result."""
    result = reported.result
    page_path = write_folder(reported, folder)
    where_written = f"Wrote the report to {page_path}"
    print_findings(reported.workflow_findings)
    if as_json:
        print_note(where_written)
        print_json(result)
        return

    print_result(text_of(result))
    # Only an evaluation has this threshold, and only if it corrected the scores.
    sampled_threshold = getattr(result, "sampled_threshold", None)
    if sampled_threshold is not None:
        print_result(f"On the sampled scale, the threshold is {threshold_text(sampled_threshold)}.")
    if isinstance(result, Study | CountStudy):
        print_result(f"\n{_recommendation(result)}")
    print_result(f"\n{where_written}")


def _recommendation(study: Study | CountStudy) -> str:
    """Return the last of the paragraphs that open a study's report, which recommends a variant."""
    last_paragraph = opening(study)[-1]
    return textwrap.fill(" ".join(last_paragraph), _PARAGRAPH_WIDTH)
