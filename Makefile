PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each of pytest's workers compiles the source and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-end-to-end test-postgres lint bench chaos lock

demo: .venv-demo/installed
	.venv-demo/bin/hitl demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest -n 3 --dist loadgroup --ignore tests/replicas -m 'not end_to_end' $(ARGS)

test-end-to-end: .venv/installed
	$(BIN)/pytest -n 3 --dist loadgroup --ignore tests/replicas -m end_to_end $(ARGS)

# All of those tests again, and those of replicas. It needs TEST_POSTGRES_URL: see .ci/postgres.
test-postgres: .venv/installed
	$(BIN)/pytest -n 3 --dist loadgroup --database postgresql $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/installed
	$(BIN)/python -m chaos $(ARGS)

lock: .venv/installed
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --group dev -c requirements.lock -o requirements-dev.lock

.venv-demo/installed: requirements.lock pyproject.toml
.venv/installed: requirements-dev.lock pyproject.toml
.venv-demo/installed .venv/installed:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hitl needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $(filter %.lock,$^)
	$(@D)/bin/pip install -q --no-deps -e .
	@touch $@
