BIN := .venv/bin
PYTHON ?= $(file < .python-version)
# What the libraries have builds for, should that version be out of reach.
FIT_PYTHONS := >=3.10,<3.15
UV := $(or $(shell command -v uv),$(CURDIR)/.uv/bin/uv)
INSTALL := $(UV) pip install --quiet --python
# A file stays on one worker: its fixtures are made once, and two demos never meet.
PARALLEL ?= --numprocesses 2 --dist loadfile

# .venv brings its own rclpy, which must not meet that of a sourced ROS.
ifdef ROS_DISTRO
unexport ROS_DISTRO PYTHONPATH AMENT_PREFIX_PATH LD_LIBRARY_PATH
endif

.PHONY: demo test test-floor test-installs lint tensorrt-rtx

demo: .venv/demo.installed
	$(BIN)/uie demo

test: .venv/test.installed .venv/interfaces.installed
	$(BIN)/pytest $(PARALLEL)

# What a JetPack 6 vehicle has: Python 3.10, NumPy 1, OpenCV 4.5.4, and no torch.
test-floor: .venv/floor.installed
	.venv/floor/bin/pytest $(PARALLEL) test/camera test/sonar test/io test/messages test/pipeline \
		test/nodes --ignore test/camera/test_pass.py --ignore test/sonar/test_methods.py

test-installs: .venv/made
	PYTHON="$(CURDIR)/$(BIN)/python" test/installs.sh

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It has TensorRT's parser and builder, and needs no GPU to build an engine.
tensorrt-rtx: .venv/test.installed
	$(INSTALL) .venv tensorrt-rtx-cu13 cuda-bindings

# From /, because here pyenv's python3 fails where pyenv lacks the version in .python-version.
$(CURDIR)/.uv/bin/uv:
	@cd / && python3 -m venv "$(CURDIR)/.uv" >/dev/null && "$(CURDIR)/.uv/bin/pip" install --quiet uv \
		|| { echo "error: cannot install uv: install it, or python3-venv, and try again"; exit 1; }

.venv/made: .python-version | $(UV)
	@for python in "$(PYTHON)" "$(FIT_PYTHONS)"; do \
		rm -rf .venv && $(UV) venv --quiet --seed --python "$$python" .venv 2>/dev/null && break; \
	done || { echo "error: Python $(PYTHON) is needed, and uv can neither find nor download it"; exit 1; }
	@$(BIN)/python --version | tee $@

.venv/demo.installed: setup.py .venv/made
	$(INSTALL) .venv --editable ".[ros]"
	touch $@

.venv/test.installed: .venv/demo.installed
	$(INSTALL) .venv --editable ".[ros,train,test]"
	touch $@

# Real message classes for the drivers' own forms and /tf. Their tests skip without CMake and a compiler.
GENERATORS := rosidl-default-generators rosidl-core-generators ament-package ament-cmake \
	ament-cmake-include-directories ament-cmake-ros ament-cmake-gtest ament-cmake-gmock \
	ament-cmake-pytest python-cmake-module fastrtps-cmake-module
PREFIX := $(CURDIR)/.venv

.venv/interfaces.installed: $(wildcard test/interfaces/msg/*) | .venv/test.installed
ifneq ($(shell command -v cmake >/dev/null && command -v c++),)
	$(INSTALL) .venv $(addprefix ros-jazzy-,$(GENERATORS)) "empy<4" catkin_pkg
	@# CMake ends with an error about an include path in the wheels, which the build does not need.
	export AMENT_PREFIX_PATH="$(PREFIX)"; \
	(for package in interfaces interfaces/tf2_msgs; do \
		cmake -S test/$$package -B .venv/$$package -DBUILD_TESTING=OFF \
			-DCMAKE_PREFIX_PATH="$(PREFIX)" -DCMAKE_INSTALL_PREFIX="$(PREFIX)" \
			-DCMAKE_INSTALL_RPATH="$(PREFIX)/lib" -DPython3_EXECUTABLE="$(PREFIX)/bin/python"; \
		$(MAKE) -C .venv/$$package -j2 install || exit; \
	done) >.venv/interfaces.log 2>&1 && touch $@ \
		|| echo "the test messages did not build, so their tests skip: see .venv/interfaces.log"
endif

.venv/floor.installed: setup.py .venv/made
	PYENV_VERSION=3.10 $(UV) venv --quiet --allow-existing --python 3.10 .venv/floor
	$(INSTALL) .venv/floor "numpy<2" opencv-python-headless==4.5.4.60 --editable ".[ros,test]"
	touch $@

.venv/lint.installed: .venv/test.installed
	$(INSTALL) .venv ruff mypy import-linter types-PyYAML
	touch $@
