PYTHON ?= python$(file < .python-version)
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

# Where there is no GPU, torch comes from its makers' CPU index. If that fails or is set empty, it comes with CUDA.
CPU_TORCH_INDEX ?= $(if $(shell command -v nvidia-smi),,https://download.pytorch.org/whl/cpu)
PIP_INSTALL := $(VENV)/bin/pip install --constraint constraints.txt
DEPENDENCIES := import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")
HEAVY := flwr|numba|torch
INPUTS := pyproject.toml constraints.txt common/jamwatch-offline.pth

.PHONY: demo test install light builtin

demo: install
	$(VENV)/bin/jamwatch run indoor-to-highway

test: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy
	$(VENV)/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

builtin: install
	$(VENV)/bin/python scenarios/scripts/train_builtin.py

install: $(VENV)/installed

light: $(VENV)/light

$(VENV)/installed: $(INPUTS) | $(VENV)/bin/pip
	-$(if $(CPU_TORCH_INDEX),$(PIP_INSTALL) --no-deps --retries 0 --index-url $(CPU_TORCH_INDEX) torch torchvision)
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/light: $(INPUTS) | $(VENV)/bin/pip
	$(VENV)/bin/python -c '$(DEPENDENCIES)' | grep --extended-regexp --invert-match '^($(HEAVY))' > $@.txt
	$(PIP_INSTALL) --no-compile --no-warn-conflicts --requirement $@.txt
	$(PIP_INSTALL) --no-deps --editable .
	find $(VENV)/lib/*/site-packages/scipy -name tests -prune -exec rm -r {} +
	touch $@

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)
