PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin
# Without cached bytecode, each of the tests' many processes would compile every module it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup programs jit-cache test lint wheel-check minimum-check format

demo: setup
	$(BIN)/eitflow demo

setup: .venv/.serving

programs:
	tests/install-programs.sh

jit-cache: .venv/.developing
	$(BIN)/python -m testing.fill_jit_cache

# Three processes keep two cores busy, as many tests wait for a lease or for another process.
test: .venv/.developing programs jit-cache
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder --durations 20

lint: .venv/.developing
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check:
	PYTHON=$(PYTHON) tests/check-wheel.sh

minimum-check: programs
	PYTHON=$(PYTHON) tests/check-minimum-versions.sh

format: .venv/.developing
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

.venv/.serving: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[cpu]"
	touch $@

.venv/.developing: .venv/.serving
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --no-compile --editable ".[cpu,train]" --group dev
	touch $@
