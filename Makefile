PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PACKAGES := $(dir $(wildcard plugins/*/pyproject.toml examples/*/pyproject.toml))
# It needs PyTorch, which is 5 GB on Linux, so only test-torch and ship install it.
SLIDES := plugins/slides/
WITHOUT_TORCH := $(filter-out $(SLIDES),$(PACKAGES))
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
CONDA ?= $(shell command -v micromamba || command -v conda)

# A table's whole way and the core's solvers, without the simulations, the docs' examples and the plugins.
QUICK := $(addprefix tests/,test_imports.py test_golden.py test_docstrings.py cli io model objectives preprocess \
	selection evaluation/test_one_model.py evaluation/test_stored_panels.py solvers/test_core_solvers.py)

.PHONY: demo quick test test-torch lint install bonmin ship site

demo: $(VENV)/core-installed
	mkdir -p build
	$(BIN)/python examples/tumours.py build/tumours.csv
	$(BIN)/kofn select build/tumours.csv --target diagnosis -k 5

quick: install
	$(PYTEST) --quiet -m "not torch" $(QUICK)

test: lint bonmin
	$(PYTEST) -m "not torch" tests $(wildcard $(addsuffix tests,$(WITHOUT_TORCH)))

test-torch: $(VENV)/torch-installed
	$(PYTEST) $(SLIDES)tests
	$(BIN)/pytest -m torch tests

ship: bonmin $(VENV)/torch-installed
	$(BIN)/python tests/ship.py

site: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy core $(wildcard $(addsuffix kofn_*,$(PACKAGES)))
	PYTHONPATH=$(SLIDES) $(BIN)/lint-imports

install: $(VENV)/all-installed

# Without micromamba or conda, Bonmin's tests skip and say how to get it.
bonmin: $(if $(CONDA),$(BIN)/bonmin)

$(BIN)/bonmin: | $(VENV)/pyvenv.cfg
	$(CONDA) create --yes --quiet --prefix $(abspath $(VENV))/bonmin \
		--override-channels --channel conda-forge coin-or-bonmin=1.8.9
	ln -sf ../bonmin/bin/bonmin $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/core-installed: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

$(VENV)/all-installed: pyproject.toml constraints.txt $(addsuffix pyproject.toml,$(PACKAGES)) | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable '.[dev]' $(addprefix --editable ./,$(WITHOUT_TORCH))
	touch $@

$(VENV)/torch-installed: $(VENV)/all-installed
	$(INSTALL) --editable '.[torch]' --editable ./$(SLIDES)
	touch $@
