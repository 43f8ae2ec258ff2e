"""Rules of the source that neither ruff nor the import linter holds."""

import re
import subprocess
import sys

from helpers import ROOT


def test_the_workflows_on_files_need_no_command_line():
    modules = ", ".join(f"rareodds._commands.{n}" for n in ("fit", "sample", "predict"))
    code = f"import sys, {modules}; print(sorted({{'typer', 'rareodds.cli'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_monitoring_a_file_and_writing_its_page_import_nothing_that_only_a_fit_needs():
    modules = "rareodds._commands.monitor, rareodds.cli._reports"
    slow_to_import = {"sklearn", "lightgbm", "scipy.optimize"}
    code = f"import sys, {modules}; print(sorted({slow_to_import} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_paths_and_types_that_the_architecture_names_exist():
    text = (ROOT / "ARCHITECTURE.md").read_text(encoding="utf-8")
    source = ROOT / "src" / "rareodds"
    paths = re.findall(r"`(\w+/[\w/]*\w\.\w+)`", text)
    assert len(paths) > 30
    assert [
        path for path in paths if not (source / path).exists() and not (ROOT / path).exists()
    ] == []

    code = "".join(file.read_text(encoding="utf-8") for file in source.rglob("*.py"))
    types = set(re.findall(r"`([A-Z][a-z]\w+)[`.]", text)) - {"ValueError"}
    assert [name for name in types if not re.search(rf"class {name}\b", code)] == []
