"""Writing a report folder without ever harming the one that was there."""

import json
from pathlib import Path

from rareodds import plots
from rareodds._core.errors import InputError
from rareodds._files.atomic import files_aside
from rareodds._files.writing import write_table
from rareodds._report.pages import render
from rareodds._workflows.on_files.reported import Reported


def report_files(folder: Path) -> list[Path]:
    """What a report would overwrite, besides its figures."""
    if str(folder) == "-":
        raise InputError("A report is a folder, so --out can't be -.", "Add --json to print it.")
    return [folder / name for name in ("report.html", "summary.json", "predictions.csv")]


def write_folder(reported: Reported, folder: Path) -> Path:
    """Write the page, the summary, the figures and any predictions. Returns the page's path."""
    result, predictions = reported.result, reported.predictions
    page = render(result, reported.about)
    summary = json.dumps(result.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
    texts = {f"figures/{name}": svg for name, svg in page.figures.items()}
    texts |= {"summary.json": summary + "\n", "report.html": page.html}
    # An earlier report's figures must not pass for this one's. Other files are not ours to remove.
    stale = [path for name in plots.__all__ for path in folder.glob(f"figures/{name}*.svg")]
    with files_aside(folder, stale) as aside:
        (aside / "figures").mkdir()
        for name, text in texts.items():
            (aside / name).write_text(text, encoding="utf-8")
        if predictions is not None:
            write_table(predictions, aside / "predictions.csv")
    return folder / "report.html"
