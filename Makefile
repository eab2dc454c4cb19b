PYTHON ?= python3
BIN := .venv/bin
# A folder of labelled tables; see docs/benchmarks/index.md.
DATA ?=

.PHONY: demo test docs reproduce benchmarks clean

demo: .venv/installed
	$(BIN)/frugalfit demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 -q

reproduce: .venv/installed-dev
	$(BIN)/python -m reproduce $(DATA)

clean:
	rm -rf .venv build dist site

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@ .venv/installed
