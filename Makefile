PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)

.PHONY: run quick test test-all bytecode lint docs

run: .venv/installed
	$(BIN)/cardsim-par run configs/baccarat_8deck.toml

quick: bytecode
	$(BIN)/pytest -q -n 2 -m "not slow" $$(grep -v "^#" tests/quick.txt)

test: bytecode
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

test-all: bytecode
	$(BIN)/pytest -q -n 2

# The tests start hundreds of processes, each of which might otherwise compile the source again.
bytecode: .venv/installed-dev
	$(BIN)/python -m compileall -q cardsim_parallel

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" python docs/build.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
