BIN := .venv/bin
# Tests run in file order, so that the long tests of flows start early. The wait policy is passive,
# because a busy-waiting thread would use the other process's core.
PYTEST_ON_TWO_CORES := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE \
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Without cached bytecode, every server and worker would compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run setup test pytest kernels lint test-unit test-browser test-faults test-cluster test-gpu FORCE

run: .venv/.demo
	$(BIN)/cwsflow demo

setup: .venv/.dev .venv/.wheels-3.15

test: setup
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: kernels
	$(PYTEST_ON_TWO_CORES)

kernels: .venv/.dev
	PYTHONPATH=. $(BIN)/python tests/compile_kernels.py

# The tests that start no server and train no network. The marker is given with -k, because -m would
# replace the expression in pyproject.toml.
test-unit: .venv/.dev
	$(PYTEST_ON_TWO_CORES) -k "not trains_network" tests/model tests/conf tests/infra \
		tests/tasks/release/test_gate.py tests/test_build.py tests/test_layout.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p cwsflow

test-faults: .venv/.dev
	$(BIN)/pytest -m faults

# Needs root, and ip, weed and PostgreSQL's programs on PATH. If a program is missing, the test
# prints how to install it.
test-cluster: .venv/.dev
	$(BIN)/pytest -m cluster

# Needs chromium on PATH.
test-browser: .venv/.dev .venv/.browser
	$(BIN)/pytest -m browser

# With GPU_PYTHON=python3, that interpreter runs the checkout as it is, and nothing is installed.
# tests/conftest.py is not loaded, since it imports Prefect, which such a host may lack.
GPU_RUN := PYTHONPATH=. $(or $(GPU_PYTHON),$(BIN)/python)
test-gpu: $(if $(GPU_PYTHON),,.venv/.dev)
	$(GPU_RUN) -m pytest -m gpu tests/gpu -rs --confcutdir tests/gpu
	$(GPU_RUN) benchmarks/training.py --device cuda
	$(GPU_RUN) benchmarks/inference.py --device cuda

# The script runs every time. It rewrites this file only when it creates the environment.
.venv/pyvenv.cfg: FORCE
	@infra/create_venv.sh

# The libraries of a packaged model, so that a test installs one on Python 3.15 with no download.
.venv/.wheels-3.15: .venv/.dev
	@echo "Downloading a packaged model's libraries for Python 3.15"
	@$(BIN)/pip download --quiet --constraint constraints.txt --dest .venv/wheels-3.15 \
		--python-version 3.15 --only-binary=:all: \
		$$($(BIN)/python -c "from cwsflow.tasks.registry.runtime_code import LIBRARIES; print(*LIBRARIES)")
	@touch $@

# Each extra has one stamp file. No extra can install DGL: see model/graph/dgl_import.py.
# pip would compile all bytecode, which takes minutes. Python caches the modules that it imports.
.venv/.%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing cwsflow[$*] into .venv, which takes a few minutes the first time"
	@$(BIN)/python infra/pip_install.py --no-compile --constraint constraints.txt --editable ".[$*]"
	@$(BIN)/python -c "from cwsflow.model.graph.dgl_import import install_dgl; install_dgl()"
	@touch $@
