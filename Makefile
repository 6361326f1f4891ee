# The interpreters to try, in order. `make PYTHON=...` names one.
PYTHON ?= python3 python3.14 python3.15 python
EXTRAS ?= test
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
RECENT := import sys; sys.exit(sys.version_info < (3, 14))
NO_WHEEL := Set-up stopped. If pip found no matching distribution, that library has no ready-made build for this \
	Python and system, and mmlib compiles none. README.md lists the supported systems.
NBVAL := $(BIN)/pytest --nbval --nbval-current-env -n auto --dist loadfile notebooks

.PHONY: run book install test figures verify bench lab

run: install
	$(BIN)/mmlib run
	$(BIN)/mmlib book

book: install
	$(BIN)/mmlib book

install: .venv/installed-$(EXTRAS)

# In the checkout, pyenv obeys .python-version even if that version is missing, so each name is also tried outside it.
$(BIN)/pip:
	@for folder in . /; do for python in $(PYTHON); do \
		if (cd $$folder && $$python -c '$(RECENT)') 2>/dev/null; then \
			cd $$folder && echo "Making .venv with $$($$python --version)" && exec $$python -m venv "$(CURDIR)/.venv"; \
		fi; \
	done; done; \
	echo "mmlib needs Python 3.14 or newer (tried: $(PYTHON)). Install it, or name it: make PYTHON=PATH" >&2; exit 1

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@$(BIN)/python -c '$(RECENT)' || { echo "mmlib needs Python 3.14 or newer, which .venv lacks. Delete .venv, and run make again." >&2; exit 1; }
	@$(BIN)/pip install --constraint constraints.txt --editable ".[$*]" || { echo "$(NO_WHEEL)" >&2; exit 1; }
	touch $@

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder
	$(NBVAL)

figures: install .venv/installed-deep
	$(BIN)/python -m mmlib.cli.publish $(NOTEBOOKS)

verify: install
	$(NBVAL) --sweeps --nbval-cell-timeout 7200

bench: install .venv/installed-bench
	$(BIN)/python -m benchmarks $(PARTS)

lab: install
	$(BIN)/jupyter lab notebooks
