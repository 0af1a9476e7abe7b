PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/python -m pytest -q -n 2 --dist worksteal
# Every floor of pyproject.toml, and what goes with them.
OLDEST = $(shell $(BIN)/python .ci/floors.py) optuna-integration==4.0.0 pyarrow==17.0.0 pytz tzdata
# Hypothesis parses every module outside a site-packages, which takes seconds.
OLD_SITE := $(VENV)/oldest/site-packages
# These hold objects of newer versions, which older ones cannot read.
TOO_NEW := stored/test_pickles.py

# On Linux, PyPI's torch is a GPU build of several GB, so ask for the CPU build by name.
TORCH := torch$(if $(filter Linux,$(shell uname -s)),==2.13.0+cpu)

.PHONY: demo test test-oldest test-install lint docs bench

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py

test: $(VENV)/.test $(VENV)/.torch
	$(PYTEST)

test-oldest: $(VENV)/.test $(VENV)/.oldest
	PYTHONPATH=$(CURDIR)/$(OLD_SITE) $(PYTEST) $(addprefix --ignore=tests/,benchmarks $(TOO_NEW))

test-install:
	bash .ci/check-install $(PYTHON)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

# An environment of its own, since one rival needs an old Dask.
bench:
	$(MAKE) VENV=.venv-bench .venv-bench/.bench
	.venv-bench/bin/python -m benchmarks $(ARGS)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e .
	touch $@

$(VENV)/.test $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(PIP) -e ".[$*]"
	touch $@

# Without a CPU build, the tests of PyTorch, skorch and Lightning are skipped. CI insists on one.
$(VENV)/.torch: $(VENV)/.base
	($(PIP) "$(TORCH)" 2>/dev/null \
		|| $(PIP) "$(TORCH)" --extra-index-url https://download.pytorch.org/whl/cpu) \
		&& $(PIP) skorch lightning && touch $@ \
		|| echo "No CPU build of PyTorch could be installed; skipping its tests."

$(VENV)/.oldest: $(VENV)/.base
	rm -rf $(OLD_SITE)
	$(PIP) --no-deps --target $(OLD_SITE) $(OLDEST)
	touch $@
