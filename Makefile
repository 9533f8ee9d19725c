PYTHON ?= python3
BIN := .venv/bin
MODE ?= due
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# Without cached bytecode, pytest and every crawl that a test starts compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run test test-fast test-lowest messages lint install

demo: install ## Crawl two small local sites, edit them, and crawl again
	@$(BIN)/freshcrawl demo

# Through the environment, so that the shell reads no & or ? of the URL.
run: export START_URL = $(value URL)
run: install ## Crawl a site: make run URL=https://news.example/ [MODE=all] [ARGS="-s NAME=VALUE"]
	@test -n "$$START_URL" || { echo "error: no URL; write make run URL=https://news.example/" >&2; exit 2; }
	@$(BIN)/scrapy crawl site -a "url=$$START_URL" -a mode=$(MODE) $(ARGS)

test: .venv/.dev ## Run the tests: make test [ARGS="tests/crawl"]
	@$(BIN)/python -m compileall -q freshcrawl
	$(PYTEST) $(ARGS)

test-fast: .venv/.dev ## Run the tests that need no server, browser or subprocess
	$(PYTEST) -m "not slow" $(ARGS)

# Between them: crawls into each database, Redis, TLS and the server.
LOWEST_TESTS := tests/demo tests/network/test_tls.py tests/network/test_completeness.py \
	tests/crawl/test_main_job.py::test_a_site_is_stored_once_and_revisited_for_next_to_nothing \
	tests/workers/test_sharing.py::test_workers_share_a_crawl_and_a_hosts_concurrency \
	tests/web/test_metrics.py tests/web/test_serve.py tests/extract/test_sanitize.py \
	tests/config/test_source_keys.py

test-lowest: .venv/.dev ## Run some tests on the lowest versions that pyproject.toml allows
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python build/lowest -c constraints.txt pytest hypothesis pillow
	build/lowest/bin/pytest -q $(or $(ARGS),$(LOWEST_TESTS))

messages: .venv/.dev ## Update the Chinese catalog from the source
	$(BIN)/python -m tests.messages.catalog

lint: .venv/.dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed ## Make .venv, with the `freshcrawl` and `scrapy` commands in it

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "error: freshcrawl needs Python 3.11 or later; name one with PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing freshcrawl into .venv, which takes a minute or two the first time"
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@$(BIN)/python -m compileall -q freshcrawl
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ .venv/.installed
