PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# PyPI's torch for Linux brings gigabytes of CUDA libraries; without a GPU, prefer the makers' CPU build.
TORCH_INDEX ?= $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),,--extra-index-url https://download.pytorch.org/whl/cpu)

.PHONY: run demo test accuracy lint install

run: $(VENV)/installed
	$(BIN)/leadtime serve

demo: $(VENV)/installed
	$(BIN)/leadtime demo

install: $(VENV)/installed

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

# Options go in ARGS, such as ARGS="--only series --seeds 5". ARGS=--help lists them.
accuracy: $(VENV)/installed-accuracy
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --retries 1 $(TORCH_INDEX) torch==2.13.0
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --editable '.[dev]'
	touch $@

$(VENV)/installed-accuracy: $(VENV)/installed
	$(BIN)/pip install --editable '.[accuracy]'
	touch $@
