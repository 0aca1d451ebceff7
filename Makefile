PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test soak wheel screenshots

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt static/package.json
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/memdesk demo

test: install
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.browser
	$(BIN)/python -m tests.programs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Kills writers until KILLS is reached on each engine, and checks that nothing was lost.
KILLS ?= 1000
soak: install
	$(BIN)/python -m tests.programs
	$(BIN)/python -m tests.store.faults.soak --kills $(KILLS)

# Builds the wheel, installs it outside the checkout and uses it there.
wheel: install
	$(BIN)/python -m tests.e2e.wheel

# Remakes the pictures in docs/screenshots from the demo.
screenshots: install
	$(BIN)/python -m tests.browser
	$(BIN)/python -m tests.web.screenshots
	$(BIN)/python -m tests.console.screenshot
