PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test soak bench wheel screenshots

INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

install: .venv/installed

# The demo needs only the product, which installs in a fraction of the time.
.venv/product: pyproject.toml constraints.txt static/package.json
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt static/package.json
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]'
	touch $@ .venv/product

demo: .venv/product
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
	$(BIN)/python -m tests.store.storage.faults.soak --kills $(KILLS)

# Ratios against SqliteStore and mem0, which cannot live with our pins. A million memories take well over an hour.
LARGE ?= 1000000
bench:
	$(PYTHON) -m venv .venv/bench
	.venv/bench/bin/pip install --quiet --disable-pip-version-check --editable '.[langgraph,mem0]'
	.venv/bench/bin/python -m tests.benchmarks.scale --large $(LARGE)

# Builds the wheel, installs it outside the checkout and uses it there.
wheel: install
	$(BIN)/python -m tests.e2e.wheel

# Remakes the pictures in docs/screenshots from the demo.
screenshots: install
	$(BIN)/python -m tests.browser
	$(BIN)/python -m tests.web.screenshots
	$(BIN)/python -m tests.console.screenshot
