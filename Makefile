BIN := .venv/bin

.PHONY: demo test test-system test-browser lint reference bench

.venv/ready: pyproject.toml
	scripts/environment

demo: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo

test: .venv/ready
	$(BIN)/pytest -n auto --ignore=tests/system

test-system: .venv/ready
	scripts/test-system

test-browser: .venv/ready
	scripts/test-browser

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: .venv/ready
	page=$$($(BIN)/python scripts/reference.py) && printf '%s\n' "$$page" >docs/reference.md

# ROWS picks what to time, for example ROWS='breadth scale'.
bench: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,bench]'
	$(BIN)/python bench/playbooks.py $(ROWS)
	$(BIN)/python bench/workflows.py
	$(BIN)/python bench/server.py
