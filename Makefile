PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint install constraints

demo: install
	$(BIN)/hab-ray demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.product

# On Linux, PyPI's torch brings gigabytes of CUDA. A machine with no GPU takes the CPU build.
$(VENV)/.torch: constraints.txt
	$(PYTHON) -m venv $(VENV)
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  torch="$$(grep '^torch==' constraints.txt)+cpu"; \
	  $(PIP) --no-deps "$$torch" 2>/dev/null || \
	  $(PIP) --no-deps "$$torch" --index-url https://download.pytorch.org/whl/cpu; \
	fi
	touch $@

$(VENV)/.product: pyproject.toml $(VENV)/.torch
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml $(VENV)/.torch
	$(PIP) --editable '.[dev]'
	touch $@

# Pins what is installed now. Run it in an environment that has just passed the tests.
constraints:
	{ echo '# The versions that were tested together. `make constraints` rewrites this file.'; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.txt
