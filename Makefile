PYTHON ?= python3
BIN := .venv/bin
# A folder of labelled tables, and which benchmarks to run; see docs/benchmarks/index.md.
DATA ?=
ONLY ?=
# The CPU time that `make baybe` may spend.
MINUTES ?= 10

.PHONY: demo test lint docs reference tutorials wheel lowest reproduce baybe benchmarks clean

demo: .venv/installed
	$(BIN)/frugalfit demo

test: lint
	$(BIN)/pytest -n 2 -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

# Writes docs/reference/command-line.md again from the commands' help.
reference: .venv/installed
	$(BIN)/python scripts/command_reference.py

# Follows the tutorials and the README, and writes their outputs and pictures again. It needs Chromium on the PATH.
tutorials: .venv/installed-dev
	$(BIN)/pytest -q tests/test_tutorials.py --rewrite
	$(BIN)/python scripts/screenshots.py

wheel: .venv/installed-dev
	rm -rf dist
	$(BIN)/python -m build --outdir dist
	PYTHON=$(PYTHON) sh scripts/try_install.sh "$$PWD"/dist/*.whl

# The tests again, with every dependency at its lower bound.
lowest: .venv/installed-dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct -e '.[chem,dask,web]'
	$(BIN)/uv pip install --quiet --python build/lowest grimp hypothesis openpyxl pandas playwright pytest pytest-xdist xlwt
	build/lowest/bin/pytest -n 2 -q

reproduce: .venv/installed-dev
	$(BIN)/python -m reproduce $(DATA)

# Adds to BayBE's cached runs, which the search page reads. It is slow and brings PyTorch, so it has its own environment.
baybe:
	$(PYTHON) -m venv build/baybe
	build/baybe/bin/python -m pip install --quiet -e '.[baybe]'
	build/baybe/bin/python -m benchmarks.baybe_runs $(DATA) --minutes $(MINUTES)

benchmarks: .venv/installed-dev
	$(BIN)/python -m pip install --quiet -e '.[peers]'
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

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
