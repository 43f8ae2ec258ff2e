"""``rareodds demo``."""

from pathlib import Path

from rareodds.cli import _flags as flags
from rareodds.cli._console import print_beside_result, showing_progress


def demo(
    out: flags.OutFolder = Path("rareodds-demo"), seed: flags.Seed = 0, as_json: flags.Json = False
) -> None:
    """Run a study on simulated payments, and leave a model and tables for the other commands."""
    from rareodds._commands.demo.card_payments import GAP_DAYS
    from rareodds._commands.demo.demo import (
        CARD_PAYMENTS,
        LATER,
        MODEL,
        PAYMENTS,
        POLICIES,
        SCORES,
        TOMORROW,
        run_demo,
    )
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    with showing_progress() as observer:
        reported = run_demo(out, seed, observer, report_files(out))
        observer.step("writing the report")

    write_and_print_report(reported, out, as_json)
    files_by_content = {
        "the simulated payments": PAYMENTS,
        "their scores and true probabilities": SCORES,
        "the recommended model": MODEL,
        "a later month's payments": LATER,
        f"raw payments, with labels up to {GAP_DAYS} days late,": CARD_PAYMENTS,
        "the next day's raw payments": TOMORROW,
        "motor policies, with their years and claims,": POLICIES,
    }
    for content, file_name in files_by_content.items():
        print_beside_result(f"Wrote {content} to {out / file_name}", as_json)
