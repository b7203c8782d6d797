PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: demo test install builtin

demo: install
	$(VENV)/bin/jamwatch run indoor-to-highway

test: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile

builtin: install
	$(VENV)/bin/python scenarios/scripts/train_builtin.py

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt common/jamwatch-offline.pth
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
