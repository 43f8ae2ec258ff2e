"""``rareodds demo``."""

from pathlib import Path

from rareodds.cli import _flags as f
from rareodds.cli._console import note, progress, say


def demo(out: f.Folder = Path("rareodds-demo"), seed: f.Seed = 0, json: f.Json = False) -> None:
    """Run a study on simulated payments, and leave a model and tables for the other commands."""
    from rareodds._report.folder import report_files
    from rareodds._workflows.on_files.demo import LATER, MODEL, PAYMENTS, SCORES, run_demo
    from rareodds.cli._reports import deliver

    with progress() as observer:
        reported = run_demo(out, seed, observer, report_files(out))
        observer.step("writing the report")
    deliver(reported, out, json)
    tell = note if json else say
    tell(f"Simulated data: {out / PAYMENTS}, and {out / SCORES} with the truth")
    tell(f"The recommended model, and a later month to try it on: {out / MODEL}, {out / LATER}")
