PYTHON ?= python3
# What `make test` installs. Leave out the version for the newest, or name a CPU wheel.
TORCH ?= torch==2.13.0
BIN := .venv/bin

# .venv brings its own rclpy, which must not meet that of a sourced ROS.
ifdef ROS_DISTRO
unexport ROS_DISTRO PYTHONPATH AMENT_PREFIX_PATH LD_LIBRARY_PATH
endif

.PHONY: demo test lint

demo: .venv/demo.installed
	$(BIN)/uie demo

test: .venv/test.installed
	$(BIN)/pytest

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip

.venv/demo.installed: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[ros]"
	touch $@

.venv/test.installed: .venv/demo.installed
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[ros,train,test]"
	touch $@

.venv/lint.installed: .venv/test.installed
	$(BIN)/pip install --quiet ruff mypy "import-linter>=2.18" types-PyYAML
	touch $@
