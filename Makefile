PYTHON ?= python3
# What `make test` installs. Leave out the version for the newest, or name a CPU wheel.
TORCH ?= torch==2.13.0
BIN := .venv/bin

# .venv brings its own rclpy, which must not meet that of a sourced ROS.
ifdef ROS_DISTRO
unexport ROS_DISTRO PYTHONPATH AMENT_PREFIX_PATH LD_LIBRARY_PATH
endif

.PHONY: demo test test-floor test-installs lint

demo: .venv/demo.installed
	$(BIN)/uie demo

test: .venv/test.installed .venv/interfaces.installed
	$(BIN)/pytest

# What a JetPack 6 vehicle has: Python 3.10, NumPy 1, OpenCV 4.5.4, and no torch.
test-floor: .venv/floor.installed
	.venv/floor/bin/pytest test/camera test/sonar test/io test/nodes \
		--ignore test/camera/test_pass.py --ignore test/sonar/test_methods.py

test-installs:
	PYTHON="$(PYTHON)" test/installs.sh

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

# Real message classes for the drivers' own forms. Their tests skip without CMake and a compiler.
GENERATORS := rosidl-default-generators rosidl-core-generators ament-package ament-cmake \
	ament-cmake-include-directories ament-cmake-ros ament-cmake-gtest ament-cmake-gmock \
	ament-cmake-pytest python-cmake-module fastrtps-cmake-module
PREFIX := $(CURDIR)/.venv

.venv/interfaces.installed: $(wildcard test/interfaces/msg/*) | .venv/test.installed
ifneq ($(shell command -v cmake >/dev/null && command -v c++),)
	$(BIN)/pip install --quiet $(addprefix ros-jazzy-,$(GENERATORS)) "empy<4" catkin_pkg
	@# CMake ends with an error about an include path in the wheels, which the build does not need.
	export AMENT_PREFIX_PATH="$(PREFIX)"; \
	cmake -S test/interfaces -B .venv/interfaces -DBUILD_TESTING=OFF \
		-DCMAKE_PREFIX_PATH="$(PREFIX)" -DCMAKE_INSTALL_PREFIX="$(PREFIX)" \
		-DCMAKE_INSTALL_RPATH="$(PREFIX)/lib" -DPython3_EXECUTABLE="$(PREFIX)/bin/python" \
		>.venv/interfaces.log 2>&1; \
	$(MAKE) -C .venv/interfaces -j2 install >>.venv/interfaces.log 2>&1 && touch $@ \
		|| echo "the test messages did not build, so their tests skip: see .venv/interfaces.log"
endif

.venv/floor.installed: setup.py
	PYENV_VERSION=3.10 python3.10 -m venv .venv/floor
	.venv/floor/bin/pip install --quiet --upgrade pip
	.venv/floor/bin/pip install --quiet "numpy<2" opencv-python-headless==4.5.4.60 --editable ".[ros,test]"
	touch $@

.venv/lint.installed: .venv/test.installed
	$(BIN)/pip install --quiet ruff mypy "import-linter>=2.18" types-PyYAML
	touch $@
