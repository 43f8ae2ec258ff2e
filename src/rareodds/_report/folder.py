"""Writing a report folder without ever harming the one that was there."""

import base64
import csv
import json
import shutil
from pathlib import Path

from rareodds._commands.reported import Reported
from rareodds._files.writing.atomic import files_aside
from rareodds._files.writing.output import write_table
from rareodds._report.pages import render
from rareodds._support.errors import InputError

_PAGE = "report.html"
_SUMMARY = "summary.json"
_PREDICTIONS = "predictions.csv"
_FIGURES = "figures"


def report_files(folder: Path) -> list[Path]:
    """Return the files that a report in this folder would overwrite, besides its figures."""
    if str(folder) == "-":
        raise InputError("A report is a folder, so --out can't be -.", "Add --json to print it.")
    return [folder / _PAGE, folder / _SUMMARY, folder / _PREDICTIONS]


def write_folder(reported: Reported, folder: Path) -> Path:
    """Write the page, the summary, the figures and any predictions, and return the page's path.

    They replace the folder's files only once all of them are written.
    """
    page = render(reported.result, reported.about)
    summary = json.dumps(reported.result.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
    stale = [*_earlier_figures(folder), *_earlier_predictions(folder)]
    with files_aside(folder, stale) as new_folder:
        (new_folder / _FIGURES).mkdir()
        for file_name, svg in page.figures.items():
            (new_folder / _FIGURES / file_name).write_bytes(svg.encode())
        (new_folder / _SUMMARY).write_text(summary + "\n", encoding="utf-8")
        (new_folder / _PAGE).write_text(page.html, encoding="utf-8")
        if isinstance(reported.predictions, Path):
            shutil.move(reported.predictions, new_folder / _PREDICTIONS)
        elif reported.predictions is not None:
            write_table(reported.predictions, new_folder / _PREDICTIONS)
    return folder / _PAGE


def _earlier_figures(folder: Path) -> list[Path]:
    """Return the figures of an earlier report, which must not pass for the new one's.

    They are known by being embedded in its page, since the folder's other files are not ours to
    remove.
    """
    page = folder / _PAGE
    if not page.is_file():
        return []
    html = page.read_bytes()
    figures = [path for path in folder.glob(f"{_FIGURES}/*.svg") if path.is_file()]
    return [path for path in figures if b"," + base64.b64encode(path.read_bytes()) + b'"' in html]


def _earlier_predictions(folder: Path) -> list[Path]:
    """Return the predictions of an earlier study or backtest, if the folder still has them.

    They are known by a column for each variant or policy that the earlier summary names. Any other
    file of that name is the user's.
    """
    try:
        summary = json.loads((folder / _SUMMARY).read_bytes())
        with (folder / _PREDICTIONS).open(encoding="utf-8-sig") as file:
            columns = next(csv.reader(file), [])
    except (OSError, ValueError, csv.Error):
        return []
    if not isinstance(summary, dict):
        return []
    models = summary.get("variants") or summary.get("policies")
    is_ours = isinstance(models, dict) and {"row", *models} <= set(columns)
    return [folder / _PREDICTIONS] if is_ours else []
