PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo quick test mem0 promises soak bench wheel screenshots

INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Many containers set this, and then each process that a test starts would compile the product again.
unexport PYTHONDONTWRITEBYTECODE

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

# For everyday use: no type check, and no test that needs PostgreSQL or is marked slow.
quick: install
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(PYTEST) -m 'not slow'

test: install
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.browser
	$(BIN)/python -m tests.programs
	$(PYTEST) -m 'not mem0'
	$(MAKE) mem0

# mem0 needs an older protobuf than ours, so its packages lie apart, and come first only for these tests.
.venv/mem0/installed: tests/sdk/mem0/requirements.txt .venv/installed
	rm -rf $(@D)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target $(@D) --requirement $<
	touch $@

mem0: .venv/mem0/installed
	PYTHONPATH=$(CURDIR)/.venv/mem0 $(BIN)/pytest -m mem0 tests/sdk/mem0 tests/store/connectors/sync/test_sync_stores.py

# Plays the promises test and the models of erasure and tracing under new seeds, on both engines. To replay one: make promises SEEDS=7
SEEDS ?= $(shell $(BIN)/python -c 'import random; print(*random.sample(range(10**9), 20))')
promises: install
	$(BIN)/python -m tests.programs
	@for seed in $(SEEDS); do \
		echo "Seed $$seed"; \
		PROMISES_SEED=$$seed $(BIN)/pytest --quiet tests/store/test_promises.py tests/store/privacy/erasure/model \
			tests/store/tracing/test_histories.py || exit; \
	done

# After the promises, kills writers until KILLS is reached on each engine, and checks that nothing was lost.
KILLS ?= 1000
soak: promises
	$(BIN)/pytest tests/store/privacy/erasure/model/known_faults.py -rP
	REVIEW_SEEDS='$(SEEDS)' $(BIN)/pytest tests/web/test_review_walk.py tests/console/tui/test_review_walk.py
	$(BIN)/pytest tests --every-stop -rP
	$(BIN)/python -m tests.store.storage.faults.soak --kills $(KILLS)

# Ratios against SqliteStore, mem0 and the first release. A million memories take hours, and QUICK=1 five minutes.
# Single rows and other sizes: make bench ROWS='proposal turn' LARGE=100000
bench: .venv/mem0/installed
	$(BIN)/python -m tests.programs
	$(BIN)/python -m tests.benchmarks.scale $(ROWS) $(if $(QUICK),--quick) $(if $(LARGE),--large $(LARGE))

# Builds the wheel, installs it outside the checkout and uses it there.
wheel: install
	$(BIN)/python -m tests.e2e.wheel

# Remakes the pictures in docs/screenshots from the demo.
screenshots: install
	$(BIN)/python -m tests.browser
	$(BIN)/python -m tests.web.screenshots
	$(BIN)/python -m tests.console.screenshot
