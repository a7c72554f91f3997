PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/with-core
	$(BIN)/unsee demo

# Two processes of one thread each: libraries' own threads would only fight over the cores.
test: .venv/with-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Each stamp file records that one set of dependencies is installed.
.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable "$(if $(filter core,$*),.,.[$*])"
	touch $@
