PYTHON ?= python3
VENV ?= .venv
# More options for pytest or the report script, as in: make conformance ARGS="--clmem-report=out"
ARGS ?=

BIN := $(VENV)/bin
WITH_DEVICE := $(BIN)/python scripts/with_device.py

.PHONY: help conformance test lint reports venv

help:
	@echo "make conformance  run the conformance suite on every OpenCL device"
	@echo "make test         run the project's own tests"
	@echo "make lint         check style and types"
	@echo "make reports      refresh reports/ for the real drivers that can run here"
	@echo "make venv         only make the virtual environment, in $(VENV)"

conformance: $(VENV)/.installed
	$(WITH_DEVICE) $(BIN)/pytest --clmem-device=all $(ARGS)

test: venv
	$(BIN)/python scripts/install_test_tools.py
	$(WITH_DEVICE) $(BIN)/pytest -n 2 -rfEs tests $(ARGS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reports: venv
	$(BIN)/python scripts/refresh_reports.py $(ARGS)

venv: $(VENV)/.installed-dev

# pip, not python, is the target: a failed `venv` leaves a python behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' \
		|| { echo "Python 3.10 or later is needed. Name one with: make PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
