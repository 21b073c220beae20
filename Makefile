# Each target sets up whatever is missing first. PYTHON=... chooses the interpreter.
.PHONY: run test lint setup

run: setup
	@.venv/bin/worldsim

test: export WITH_TEST_TOOLS = 1
test: setup
	@.venv/bin/python -m pytest

lint: export WITH_TEST_TOOLS = 1
lint: setup
	@.ci/lint

setup:
	@bash scripts/environment.sh
	@bash scripts/system_libraries.sh
