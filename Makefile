PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: setup dev demo test lint gpu clean

setup: .venv/.installed

dev: .venv/.installed-dev

# pip 24.1 and later refuse the metadata of omegaconf 2.0.6, which fairseq pins.
.venv/.installed: pyproject.toml setup.py constraints.txt fairseq_memdial/host/_memdial_hook.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip==24.0"
	$(INSTALL) .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) ".[pretrained,serve,dev]"
	touch $@

demo: .venv/.installed
	$(BIN)/memdial demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA is one language's prepared folder.
gpu: .venv/.installed-dev
	$(BIN)/pytest tests/commands/test_gpu.py
	$(BIN)/python scripts/benchmark.py $(DATA) --device cuda --only training routes decoding

clean:
	rm -rf .venv build dist *.egg-info memdial-demo
