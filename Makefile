PYTHON ?= python3
BIN := .venv/bin

.PHONY: install submit nightly study test test-quick lint bench

install: .venv/compiled

# These commands compile only the loops that they use, which is quicker than compiling all.
submit: .venv/installed
	@test -n "$(MODEL)" || { echo "Name a model: make submit MODEL=edn" >&2; exit 2; }
	@$(BIN)/harness submit "$(MODEL)" $(ARGS)

nightly study: .venv/installed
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

IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

# Both checks come first, since a failed `venv` would leave a folder that looks usable.
$(BIN)/pip:
	@$(PYTHON) $(IS_NEW_ENOUGH) || { echo "The harness needs Python 3.11 or newer, and" \
		"$(PYTHON) is not. Name one that is, as in: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 2; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { echo "$(PYTHON) cannot create virtual" \
		"environments. On Debian and Ubuntu, run: sudo apt install python3-venv" >&2; exit 2; }
	@$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	@$(BIN)/python $(IS_NEW_ENOUGH) || { echo "The harness needs Python 3.11 or newer, and .venv" \
		"does not have it. Remove that folder, and run make again." >&2; exit 2; }
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(BIN)/uv
	@echo "Installing the harness into .venv" >&2
	@$(BIN)/python -m harness.install --quiet --editable .
	@touch $@

# numba compiles a loop again when its file has changed, as it may after `git pull`.
.venv/compiled: .venv/installed $(shell grep -rlE --include='*.py' '^@[a-z_]*kernel' harness)
	@$(BIN)/python -m harness.precompile
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	@echo "Installing the harness, torch and the development tools into .venv" >&2
	@$(BIN)/python -m harness.install --quiet --editable ".[dev]"
	@touch $@ .venv/installed
