PYTHON ?= python3
BIN := .venv/bin
# Idle BLAS threads spin, which would take time from the other worker.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal
COLAB_NEEDS = $(shell $(BIN)/python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["colab"]["needs"])' < book/packages.toml)

.PHONY: demo start model site test test-slow test-all test-hub lint build bench

start: .venv/.course
	$(BIN)/batchlib start

model: .venv/.model

demo: .venv/.course
	$(BIN)/batchlib demo

site: .venv/.site
	$(BIN)/batchlib site $(OPTIONS)

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.site-tests .venv/.model
	$(PYTEST) -m slow

test-all: test test-slow

test-hub: .venv/.hub
	$(BIN)/python -m pytest hub/test_hub.py

lint: .venv/.dev .venv/.oxlint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/oxlint --deny-warnings batchlib book workbook

build: .venv/.course
	$(BIN)/batchlib build . $(CHAPTERS)

bench: .venv/.dev .venv/.model site
	for script in $(filter-out %/measuring.py,$(wildcard benchmarks/*.py)); do echo "== $$script"; $(BIN)/python $$script || failed=1; done; exit $${failed:-0}

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "batchlib needs Python 3.11 or newer. Name one: make start PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.course: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	touch $@ .venv/.site .venv/.course

.venv/.site: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install -c constraints.txt -e '.[site]'
	touch $@ .venv/.course

# What the site's tests need, since no test uses the network.
.venv/.site-tests: .venv/.dev book/packages.toml
	$(BIN)/python -m pip download --quiet -c constraints.txt --dest build/wheels $(COLAB_NEEDS)
	$(BIN)/python -m pip download --quiet --no-deps --dest build/wheels ipywidgets==7.7.5 ipython-genutils
	$(BIN)/batchlib site --download
	touch $@

.venv/.hub: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev,hub]'
	npm install --global --prefix .venv configurable-http-proxy@5.3.0
	touch $@ .venv/.dev .venv/.course

.venv/.oxlint: | $(BIN)/pip
	npm install --global --prefix .venv oxlint@1.100.0
	touch $@

.venv/.model: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install -c constraints.txt -e '.[model]'
	touch $@ .venv/.course
