PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help demo test test-aarch64 test-gpu lint format bench bench-examples bench-docs bench-gpu
.PHONY: docs wheel gpu-wheels clean

help:  ## List these targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: $(VENV)/.installed  ## Turn examples/spmv.mlir into parallel vector loops.
	$(BIN)/sparse-opt examples/spmv.mlir --linalg-generalize-named-ops --sparse-reinterpret-map \
	    --sparsification="parallelization-strategy=dense-outer-loop" --cse --sparse-vectorization="vl=8"

# Under PYTHONDONTWRITEBYTECODE, each process that lit starts would compile the package again.
test: $(VENV)/.installed-test  ## Run pytest and lit. Comparisons with LLVM 22 skip without it.
	$(BIN)/python -m compileall -q sparse_opt
	$(BIN)/pytest
	$(BIN)/lit --succinct --verbose --show-unsupported test

TESTS ?= test/runtime

test-aarch64: build/aarch64/python  ## Run the runtime's tests for Linux on aarch64, under qemu-user.
	$< -m pytest $(TESTS)

# The machine with the card may have no network, so these targets make no virtual environment. They
# use the packages that PYTHON has, and before those any wheels in the folder WHEELS. PyTorch and CuPy
# bring neither libdevice nor ptxas, so those may come from the toolkit that nvcc belongs to.
WHEELS ?= build/wheels
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc)))
ON_CARD = CUDA_HOME="$(CUDA_HOME)" \
    PYTHONPATH="$(CURDIR):$(CURDIR)/build/site$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON)
# Most of the tests' time goes to compiling, which pytest-xdist spreads over the cores.
WORKERS ?= $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=auto --maxprocesses=8)

test-gpu: card  ## Run test/gpu on the card, with no network. PYTHON=python3 WHEELS=build/wheels
	$(ON_CARD) -m pytest test/gpu $(WORKERS) $(ARGS)

.PHONY: card
card:
	rm -rf build/site
	$(if $(wildcard $(WHEELS)/*.whl),$(PYTHON) -m pip install --quiet --disable-pip-version-check \
	    --no-index --no-deps --target build/site $(WHEELS)/*.whl)
	@$(ON_CARD) test/gpu/preflight.py

PACKAGES ?= 'lark>=1.2.2,<2'

gpu-wheels:  ## Fetch into WHEELS what the machine with the card lacks. PACKAGES="lark llvmlite"
	$(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: --dest $(WHEELS) $(PACKAGES)

lint: $(VENV)/.installed-lint  ## Run ruff, mypy --strict and import-linter.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-lint  ## Let ruff fix what it can.
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(VENV)/.installed-bench  ## Race kernels and the tool against their peers. ARGS="spmv my.mtx"
	$(BIN)/python benchmarks/kernels.py $(ARGS)
	$(if $(ARGS),,$(BIN)/python benchmarks/examples.py)
	$(if $(ARGS),,$(BIN)/python benchmarks/tool.py)

bench-examples: $(VENV)/.installed-run  ## Race the programs of examples/ against SciPy.
	$(BIN)/python benchmarks/examples.py $(ARGS)

bench-docs: $(VENV)/.installed-bench  ## Race as bench does, into docs/performance.md and its chart.
	$(BIN)/python benchmarks/kernels.py --write-docs

bench-gpu: card  ## Race kernels against cuSPARSE on the card, with no network, as test-gpu runs.
	$(ON_CARD) benchmarks/gpu.py $(ARGS)

docs: $(VENV)/.installed  ## Write docs/passes.md from the passes.
	$(BIN)/python -m sparse_opt.cli.catalog > docs/passes.md.new
	mv docs/passes.md.new docs/passes.md

wheel: $(VENV)/.installed  ## Build a wheel in dist/.
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

clean:  ## Remove the virtual environment and all that was built or cached.
	rm -rf $(VENV) build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

build/aarch64/python: test/aarch64.sh pyproject.toml | $(BIN)/pip
	rm -rf $(@D)
	PIP=$(BIN)/pip test/aarch64.sh $(@D)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@ $(VENV)/.installed
