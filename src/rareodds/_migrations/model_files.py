"""Bringing the JSON of an earlier release's model file up to today's.

Each function fills in, in place, the keys that older files lack. The JSON is not validated yet, so
a damaged file may raise any error of lookup or of type, which the reader reports as damage.
"""

from typing import Any

from rareodds._migrations.categories import has_padded_category
from rareodds._migrations.findings import without_values

# Release 0.1 wrote format 1, and release 0.2 format 2. A file of format 2 may lack the same keys,
# or hold padded categories, because release 0.2 saved models that it had opened from format 1.
_LAST_FORMAT_TO_UPGRADE = 2


def upgrade_manifest(manifest: dict[str, Any]) -> None:
    """Fill in what the manifest lacks. Its ``format_version`` stays what the file says."""
    if manifest["format_version"] > _LAST_FORMAT_TO_UPGRADE:
        return
    # Of its roles, an earlier model knew only the target, and only if a command had fitted it.
    manifest.setdefault("roles", {"target": manifest["source"].get("target")})
    # Earlier releases read every two-digit year as one from 1969 to 2068.
    manifest["source"]["centuries"] = "POSIX"
    if manifest["kind"] == "DownsampledClassifier":
        manifest.setdefault("facts", None)
        manifest.setdefault("recalibrations", [])
    if manifest["kind"] == "Calibrator":
        # Earlier releases took any rate of 1 for that of a segment which was kept whole.
        manifest.setdefault("has_whole_segment", True)
    for finding in manifest.get("findings", ()):
        finding["message"] = without_values(finding["code"], finding["message"])
    learner, pilot = manifest.get("learner"), manifest.get("pilot")
    if learner:
        _upgrade_schema(learner["schema"])
        for term in (learner.get("linear") or {}).get("terms", ()):
            term.setdefault("rows", None)
    if pilot is not None:
        # Release 0.1 averaged the pilots' log keep rates, and fitted its curves to that.
        pilot.setdefault("geometric", True)
        _upgrade_schema(pilot["schema"])


def _upgrade_schema(schema: dict[str, Any]) -> None:
    for feature in schema["features"]:
        feature.setdefault("rates", None)
        feature.setdefault("typical", [])
        feature.setdefault("verbatim", False)
        feature.setdefault("codes_by_value", False)
        feature.setdefault("date_steps", None)
        feature.setdefault("joins_variants", False)
        feature.setdefault("variants", [])
        feature.setdefault("missing_marks", [])
        feature.setdefault("decimal_comma", False)
        feature.setdefault("date_order", None)
        feature.setdefault("latest_year", None)
        feature.setdefault("date_spellings", [])
        if has_padded_category(feature["levels"]):
            feature["verbatim"] = True


def upgrade_population(population: dict[str, Any]) -> None:
    """Fill in what the summary of the population lacks."""
    # Files of format 2 that were written before release 0.2 may have no bins for monitoring.
    population.setdefault("bins", [])
    # Formats 1 and 2 kept exact quantiles, and categories however few rows had them.
    for summary in (*population["columns"], *population["bins"]):
        summary.setdefault("screened", False)
    for bins in population["bins"]:
        bins.setdefault("tie_share", None)
