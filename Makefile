PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: demo test install

demo: install
	$(VENV)/bin/jamwatch run indoor-to-highway

test: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile

install: $(VENV)/installed

# The .pth file turns off Flower's telemetry, update check and per-run downloads for a plain `flwr run .`.
$(VENV)/installed: pyproject.toml constraints.txt common/offline.py
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --constraint constraints.txt --editable '.[dev]'
	$(VENV)/bin/python -m common.offline > "$$($(VENV)/bin/python -c 'import site; print(site.getsitepackages()[0])')/jamwatch-offline.pth"
	touch $@
