# Every target does its own set-up, so each works straight from a clone.
BIN := .venv/bin

.PHONY: setup demo test lint bench soak

setup:
	@scripts/sync-venv
	@scripts/ensure-program postgresql
	@scripts/ensure-program redis || echo "The Celery tests will be skipped."
	@scripts/ensure-program chromium || echo "The browser tests will be skipped."

demo:
	@scripts/sync-venv --no-default-groups
	@scripts/ensure-program postgresql
	@exec $(BIN)/tajo demo

test: setup
	$(BIN)/pytest -n 3 --dist loadgroup

lint:
	@scripts/sync-venv
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@scripts/sync-venv --group bench
	@scripts/ensure-program postgresql
	$(BIN)/python -m benchmarks

soak:
	@scripts/sync-venv
	@scripts/ensure-program postgresql
	TAJO_SEEDS=$(or $(TAJO_SEEDS),1000) $(BIN)/pytest -n auto tajo_dagster_tests/proof/test_simulation.py

# Programs from conda-forge land here when the system has none.
export PATH := $(PATH):$(CURDIR)/.tools/redis/bin
.NOTPARALLEL:
