"""Rules of the source that neither ruff nor the import linter holds."""

import ast
import subprocess
import sys
from collections import Counter

from helpers import ROOT


def test_no_class_name_is_used_twice():
    names = Counter(
        node.name
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert names["FittedModel"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_the_workflows_on_files_need_no_command_line():
    modules = ", ".join(f"rareodds._workflows.on_files.{n}" for n in ("fit", "sample", "predict"))
    code = f"import sys, {modules}; print(sorted({{'typer', 'rareodds.cli'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_monitoring_a_file_and_writing_its_page_need_no_scikit_learn():
    modules = "rareodds._workflows.on_files.monitor, rareodds.cli._reports"
    code = f"import sys, {modules}; print(sorted({{'sklearn', 'lightgbm'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
