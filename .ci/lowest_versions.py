"""Print pip's constraints for the lowest versions that pyproject.toml allows.

A requirement with a lower bound is pinned to that bound. The tools of the tests that have none keep
their versions from constraints.txt.
"""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
_NAME = re.compile(r"[\w.-]+")
_LOWER_BOUND = re.compile(r">=\s*([\w.]+)")


def _name_of(requirement: str) -> str:
    """The package's name, in the one spelling by which pip compares names."""
    return re.sub(r"[-_.]+", "-", _NAME.findall(requirement)[0]).lower()


def _lower_bound_of(requirement: str) -> str | None:
    # A marker follows the semicolon, and may compare Python's version.
    bound = _LOWER_BOUND.search(requirement.partition(";")[0])
    return bound[1] if bound else None


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    for requirement in [*project["dependencies"], *extras["onnx"]]:
        if _lower_bound_of(requirement) is None:
            sys.exit(f"{requirement} has no lower bound to try. Give it one in pyproject.toml.")

    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = {_name_of(line): line for line in lines if line and not line.startswith("#")}
    for requirement in [*project["dependencies"], *extras["onnx"], *extras["test"]]:
        if bound := _lower_bound_of(requirement):
            pins[_name_of(requirement)] = f"{_name_of(requirement)}=={bound}"
    print("\n".join(pins.values()))


if __name__ == "__main__":
    main()
