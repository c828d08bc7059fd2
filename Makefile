PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOWEST := $(BIN)/uv pip install --quiet --python .venv/lowest

.PHONY: demo test test-services test-slow test-lowest lint benchmark

demo: .venv/product
	$(BIN)/decon demo --prefect --out demo-results

test: .venv/tools
	$(BIN)/pytest -n 2 --dist loadfile

test-services: .venv/tools
	$(BIN)/pytest -m 'services and not slow'

test-slow: .venv/tools
	$(BIN)/pytest -m slow

# The product on the oldest release of each dependency that pyproject.toml allows.
test-lowest: .venv/tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(LOWEST) --resolution lowest-direct --only-binary :all: --no-binary lineage-decon -e '.[h5ad,s3,slurm]'
	$(LOWEST) pytest
	.venv/lowest/bin/pytest -m slow tests/test_installation.py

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
