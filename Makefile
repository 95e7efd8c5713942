# Every target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(wildcard cpp/*/*) rbridge/causeqtl/R/transport.R

.PHONY: demo test lint format

demo: $(VENV)/.built
	$(BIN)/causeqtl demo

# The test processes share the processors, so an idle thread must not spin. They start many
# Pythons, which should not each compile the source again.
test: $(VENV)/.built $(VENV)/.test-tools
	PYTHONDONTWRITEBYTECODE= OMP_WAIT_POLICY=passive $(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.built $(VENV)/.test-tools $(VENV)/.lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror cpp/*/*
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.lint-tools
	$(BIN)/ruff format .
	$(BIN)/clang-format -i cpp/*/*

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1" scikit-build-core pybind11 cmake ninja
	touch $@

# Without build isolation, a change to the C++ recompiles only what it touches.
$(VENV)/.built: $(BUILD_INPUTS) $(VENV)/.created
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pip install --quiet --no-build-isolation \
		--config-settings build-dir=$(VENV)/build --editable .
	touch $@

$(VENV)/.test-tools: pyproject.toml $(VENV)/.created
	$(BIN)/python -m pip install --quiet --group test
	if command -v R > /dev/null; then $(BIN)/python -m pip install --quiet --group r \
		|| echo "rpy2 could not be built, so the tests that need it will be skipped."; fi
	touch $@

$(VENV)/.lint-tools: pyproject.toml $(VENV)/.created
	$(BIN)/python -m pip install --quiet --group lint
	touch $@
