"""``rareodds recalibrate``."""

from typing import Annotated, Literal

from rareodds.cli import _flags as f
from rareodds.cli._console import note_findings, progress, say, say_json
from rareodds.cli._flag_groups import JudgedFlags, ReadingFlags
from rareodds.cli._rule_flags import RuleFlags


def recalibrate(
    model: f.ModelFile,
    data: f.Data,
    roles: JudgedFlags,
    out: f.OutModel,
    deciding: RuleFlags,
    reading: ReadingFlags,
    calibration: Annotated[
        Literal["auto", "level", "platt", "beta", "isotonic"],
        f.option("--calibration", None, "Model", "Default auto: the level alone on few events."),
    ] = "auto",
    json: f.Json = False,
) -> None:
    """Write a model with the same trees, and a curve and a threshold from fresh labelled rows."""
    from rareodds._core.decision import decision_text
    from rareodds._workflows.on_files.recalibrate import recalibrate_file

    with progress() as observer:
        file = reading.file(data, observer)
        new = recalibrate_file(model, file, roles, out, deciding.one(None), calibration)
    note_findings(new.findings)
    done, decision = new.recalibrations[-1], new.decision
    assert decision is not None
    if json:
        say_json(done.to_dict() | {"decision": decision, "findings": new.findings})
        return
    say(f"{done}\n\nOn all of these rows:\n{decision_text(decision)}\n\nModel: {out}")
