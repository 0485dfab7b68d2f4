# Needs Python 3.11+, make and a C compiler. Everything else goes into .venv.
PYTHON ?= python3
VENV ?= .venv
BUILD := build/$(notdir $(VENV))
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet

# The editable install rebuilds edited kernels on import, with the ninja and Cython found here.
export PATH := $(BIN):$(PATH)

.PHONY: run test lint bench microbench primitives sanitize clang wheel manylinux newest clean

run: $(VENV)/.mlfast
	"$(BIN)/mlfast" evaluate examples/truth.csv examples/scores.csv

test: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.unresolved
	"$(BIN)/python" -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# import-linter must find the source folder, which the editable install's import hook would hide.
lint: $(VENV)/.mlfast $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/cython-lint" src
	"$(BIN)/mypy"
	MYPYPATH=src "$(BIN)/python" -m mypy.stubtest --mypy-config-file pyproject.toml \
		--allowlist .ci/stubtest-allowlist.txt mlfast._kernels
	MESONPY_EDITABLE_SKIP="$(CURDIR)/$(BUILD)" PYTHONPATH=src "$(BIN)/lint-imports" --no-logo

bench: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.unresolved $(VENV)/.bench
	"$(BIN)/python" bench/run.py $(SUITES)

microbench: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.bench
	"$(BIN)/python" -m pytest bench/micro.py --benchmark-columns=min,median --benchmark-sort=name

primitives manylinux newest:
	bash .ci/$@

sanitize clang wheel: $(VENV)/.build $(VENV)/.test $(VENV)/.package
	bash .ci/$@

clean:
	rm -rf "$(VENV)" build

$(VENV)/.pip:
	$(PYTHON) -m venv "$(VENV)"
	$(PIP) "pip>=25.1"
	touch $@

DEPENDENCY_GROUPS := build test peers lint bench package
$(DEPENDENCY_GROUPS:%=$(VENV)/.%): $(VENV)/.%: pyproject.toml $(VENV)/.pip
	$(PIP) --group $*
	touch $@

$(VENV)/.unresolved: pyproject.toml $(VENV)/.pip
	$(PIP) --no-deps --group unresolved
	touch $@

$(VENV)/.mlfast: $(VENV)/.build
	$(PIP) --no-build-isolation --editable . --config-settings=build-dir=$(BUILD)
	touch $@
