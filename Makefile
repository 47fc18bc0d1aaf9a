# `make report` and `make test` need only Python 3.11+, make, a C compiler and Rust.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
CARGO := --manifest-path tools/native/Cargo.toml
export PATH := $(BIN):$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv
# Python then compiles each module once, on first use. Snakemake starts twice as fast.
unexport PYTHONDONTWRITEBYTECODE
# Without this, maturin tries to download Rust where cargo is missing.
export MATURIN_NO_INSTALL_RUST := 1

NATIVE_SOURCES := $(shell find tools/native -name target -prune -o \( -name '*.rs' -o -name '*.toml' \) -print)
PIN := $(BIN)/uv pip compile pyproject.toml --no-header --no-annotate --universal --python-version 3.11
IMAGE_EXTRAS := mpi quantum
CONDA_HEAD := channels: [conda-forge]\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n

.PHONY: report test test-cluster test-wheel test-install bench lint format setup wheel pins reference

report: setup
	$(BIN)/postmoore run default

test: lint
	cargo test --quiet $(CARGO)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflows
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --all --check $(CARGO)
	cargo clippy --quiet --all-targets $(CARGO) -- --deny warnings

format: setup
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BIN)/snakefmt Snakefile workflows
	cargo fmt --all $(CARGO)

setup: .venv/.package

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.dependencies: envs/dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --requirements envs/dev.txt
	touch $@

.venv/.package: .venv/.dependencies pyproject.toml $(NATIVE_SOURCES)
	$(BIN)/uv pip install --quiet --no-deps --no-build-isolation --reinstall-package postmoore --editable .
	touch $@

wheel: setup
	rm -rf dist
	$(BIN)/maturin build --quiet --out dist

test-wheel: wheel
	POSTMOORE_TEST_WHEEL="$$(echo "$$PWD"/dist/*.whl)" $(BIN)/pytest --numprocesses 2 tests/test_install.py

# The git URL installs the last commit.
test-install: wheel
	$(BIN)/maturin sdist --out dist
	POSTMOORE_TEST_WHEEL="$$(echo "$$PWD"/dist/*.whl)" POSTMOORE_TEST_SDIST="$$(echo "$$PWD"/dist/*.tar.gz)" \
		$(BIN)/pytest --numprocesses 2 tests/test_install.py

# On an idle machine. ONLY="node gate" runs only those scripts.
bench: setup
	$(BIN)/python benchmarks/figures.py $(ONLY)

# As root on Debian 12. IMAGES="compress collectives" builds and tests only those.
test-cluster: setup
	tests/cluster/run $(IMAGES)

# After a change of dependencies in pyproject.toml.
pins: | $(BIN)/uv
	$(PIN) --all-extras --group dev --quiet --output-file envs/dev.txt
	for name in base $(IMAGE_EXTRAS); do \
		$(PIN) $$([ $$name = base ] || echo --extra $$name) --constraints envs/dev.txt > envs/$$name.txt && \
		{ printf '$(CONDA_HEAD)'; sed 's/.*/      - "&"/' envs/$$name.txt; } > envs/$$name.yaml || exit; \
	done

# After a change of an experiment's parameters or metrics, or of a facet.
reference: setup
	$(BIN)/python -m postmoore.study.commands.reference docs/reference
