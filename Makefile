PYTHON ?= python3
BIN := .venv/bin

.PHONY: install submit nightly study test test-quick lint bench

install: .venv/compiled

submit: install
	@test -n "$(MODEL)" || { echo "Name a model: make submit MODEL=edn" >&2; exit 2; }
	@$(BIN)/harness submit "$(MODEL)" $(ARGS)

nightly study: install
	@$(BIN)/harness $@ $(ARGS)

# Many tests wait for a container or a time limit, so there is one more worker than there are cores.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal $(ARGS)

test-quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses logical --dist worksteal -m "not containers and not slow" $(ARGS)

# Every submission has a model.py, and mypy takes one module of a name at a time.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy harness db docker/*.py submissions/_shared training benchmarks
	for model in submissions/[a-z]*/; do $(BIN)/mypy $$model || exit 1; done

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing the harness into .venv" >&2
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# numba compiles a loop again when its file has changed, as it may after `git pull`.
.venv/compiled: .venv/installed $(shell grep -rlE --include='*.py' '^@[a-z_]*kernel' harness)
	@$(BIN)/python -m harness.precompile
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing the harness, torch and the development tools into .venv" >&2
	@$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@ .venv/installed
