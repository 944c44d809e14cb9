PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
PINS ?= constraints.txt
INSTALL := $(BIN)/pip install --constraint $(PINS)

# PyPI's torch for Linux brings gigabytes of CUDA libraries; without a GPU, prefer the makers' CPU build.
TORCH_INDEX ?= $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),,--extra-index-url https://download.pytorch.org/whl/cpu)

.PHONY: run demo test test-fast test-end-to-end accuracy docs lint install pins test-lowest

run: $(VENV)/installed
	$(BIN)/leadtime serve

demo: $(VENV)/installed
	$(BIN)/leadtime demo

install: $(VENV)/installed

test: $(VENV)/installed-dev
	$(PYTEST) --numprocesses 3 --ignore tests/end_to_end

test-end-to-end: $(VENV)/installed-dev
	$(PYTEST) --numprocesses 3 tests/end_to_end

test-fast: $(VENV)/installed-dev
	$(PYTEST) --numprocesses 2 -m "not slow"

# Options go in ARGS, such as ARGS="--only series --seeds 5". ARGS=--help lists them.
accuracy: $(VENV)/installed-accuracy
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

# The page of options, and the outputs and pictures in the README and the guides. Needs Chromium.
docs: $(VENV)/installed-dev
	$(BIN)/python docs/write_options.py
	$(BIN)/python -m docs.refresh

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --python-version 3.11 --no-header --no-annotate

# After a change of dependencies. The other pins stay, unless ARGS=--upgrade.
pins: $(BIN)/uv
	$(COMPILE) --universal --all-extras --output-file constraints.txt $(ARGS)

# The tests, with each dependency at its lower bound.
test-lowest: $(BIN)/uv
	$(COMPILE) --resolution lowest-direct --upgrade --output-file $(VENV)/lowest.txt
	$(MAKE) test test-end-to-end VENV=$(VENV)/lowest PINS=$(VENV)/lowest.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install uv

$(VENV)/installed: pyproject.toml $(PINS)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --retries 1 $(TORCH_INDEX) torch==2.13.0
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/installed-accuracy: $(VENV)/installed
	$(INSTALL) --editable '.[accuracy]'
	touch $@
