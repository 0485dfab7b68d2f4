# Needs Python 3.11+, make and a C compiler. Everything else goes into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet

# The editable install rebuilds edited kernels on import, with the ninja and Cython found here.
export PATH := $(BIN):$(PATH)

.PHONY: run test lint bench microbench sanitize arm clang oldest installs clean

run: $(VENV)/.mlfast
	"$(BIN)/mlfast" evaluate examples/truth.csv examples/scores.csv

test: $(VENV)/.mlfast $(VENV)/.test
	"$(BIN)/python" -m pytest

lint: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/cython-lint" src
	"$(BIN)/mypy"
	"$(BIN)/python" -m mypy.stubtest --mypy-config-file pyproject.toml \
		--allowlist .ci/stubtest-allowlist.txt mlfast._kernels
	"$(BIN)/lint-imports"

bench: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.bench
	"$(BIN)/python" bench/run.py $(SUITES)

microbench: $(VENV)/.mlfast $(VENV)/.test $(VENV)/.bench
	"$(BIN)/python" -m pytest bench/micro.py --benchmark-columns=min,median --benchmark-sort=name

sanitize arm clang oldest installs: $(VENV)/.mlfast $(VENV)/.test
	bash .ci/$@

clean:
	rm -rf "$(VENV)" build

$(VENV)/.pip:
	$(PYTHON) -m venv "$(VENV)"
	$(PIP) "pip>=25.1"
	touch $@

$(VENV)/.build $(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml $(VENV)/.pip
	$(PIP) --group $*
	touch $@

$(VENV)/.mlfast: $(VENV)/.build
	$(PIP) --no-build-isolation --editable . --config-settings=build-dir=build/$(notdir $(VENV))
	touch $@
