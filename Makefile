BIN := .venv/bin

.PHONY: demo test test-system lint bench

.venv/ready: pyproject.toml
	scripts/environment

demo: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo

test: .venv/ready
	$(BIN)/pytest -n auto --ignore=tests/system

test-system: .venv/ready
	scripts/test-system

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
