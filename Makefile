# Each target makes the environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Compiling every module of every dependency would take longer than installing them.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# So a module is compiled when first imported, and must be kept for the tests' other processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench clean

demo: $(VENV)/.has-base
	$(BIN)/rareodds demo

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-bench
	@test -n "$(DATA)" || { echo "Name the folder of tables: make bench DATA=FOLDER"; exit 2; }
	$(BIN)/python benchmarks/rivals.py "$(DATA)" $(ARGS)

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .import_linter_cache rareodds-demo

$(VENV)/.has-base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-base
	$(INSTALL) --editable ".[$*]"
	touch $@
