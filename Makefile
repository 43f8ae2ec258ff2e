# Each target makes the environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Compiling every module of every dependency would take longer than installing them.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# So a module is compiled when first imported, and must be kept for the tests' other processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs simulations bench clean

demo: $(VENV)/.has-base
	$(BIN)/rareodds demo

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check src tests benchmarks .ci
	$(BIN)/ruff format --check src tests benchmarks .ci
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some pages of the manual are written from the product, by the tests that otherwise check them.
docs: $(VENV)/.has-test
	WRITE_DOCS=1 $(BIN)/pytest tests/support/test_findings.py
	WRITE_DOCS=1 $(BIN)/pytest tests/test_manual.py -k tutorial_shows

simulations: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses 2 -o python_files='*.py' benchmarks/simulations $(ARGS)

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
