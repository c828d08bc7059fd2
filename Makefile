PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-services test-slow lint benchmark

demo: .venv/product
	$(BIN)/decon demo --prefect --out demo-results

test: .venv/tools
	$(BIN)/pytest -n 2 --dist loadfile

test-services: .venv/tools
	$(BIN)/pytest -m 'services and not slow'

test-slow: .venv/tools
	$(BIN)/pytest -m slow

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/peers
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/tools: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[dev]'
	touch $@

.venv/peers: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[bench,h5ad]'
	touch $@
