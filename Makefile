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

# ROWS picks what to time, for example ROWS='breadth scale'. A missed target fails it, once all has run.
bench: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,bench]'
	status=0; for script in "playbooks.py $(ROWS)" workflows.py server.py; do \
		$(BIN)/python bench/$$script || status=1; \
	done; exit $$status
