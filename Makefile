# Each target sets up what it needs in .venv, so Python 3.11+ and make are enough.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/has-xact
	$(BIN)/python examples/demo.py

test: .venv/has-dev
	$(BIN)/python -m pytest -q -n 2 --dist worksteal $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/python -m mkdocs build --strict

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(or $(ARGS),headline)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-xact: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[$*]'
	@touch $@
