"""Delivering a result: its folder, its findings and its lines on the terminal."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._report.folder import FILES, write_folder
from rareodds._report.pages import opening
from rareodds._workflows.study import Study
from rareodds.cli._console import note, note_findings, say, say_json


def report_files(folder: Path) -> list[Path]:
    """What a report would overwrite."""
    return [folder / name for name in FILES]


def deliver(
    result: Any,
    folder: Path,
    about: Mapping[str, str],
    as_json: bool,
    predictions: pa.Table | None = None,
) -> None:
    """Write the report, then print the result."""
    page = write_folder(result, folder, about, predictions)
    note_findings(result.findings)
    if as_json:
        note(f"Report: {page}")
        say_json(result)
        return
    say(result._text())
    if getattr(result, "sampled_threshold", None) is not None:
        say(
            "On the scale of the uncorrected scores, the threshold is "
            f"{result.sampled_threshold:.4g}"
        )
    if isinstance(result, Study):
        say("\n" + textwrap.fill(" ".join(opening(result)[-1]), 88))
    say(f"\nReport: {page}")
