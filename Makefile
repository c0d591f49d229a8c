# The commands of the README. Each installs what it lacks; CMake does the building.

BUILD ?= build
CMAKE_FLAGS ?=
# A compiler takes up to 1.5 GB.
JOBS ?= $(shell awk -v cores=$$(nproc) '/^MemTotal/ { fit = int($$2 / 1500000); \
          print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)
PYTEST = WINNOW_BUILD=$(BUILD) "$$(scripts/setup --print-environment)/bin/python" -m pytest

.PHONY: build demo test test-slow bench lint configure test-programs
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD) --parallel $(JOBS)

demo: build
	$(BUILD)/winnow run experiments/configs/demo.yaml

test: test-programs
	ctest --test-dir $(BUILD) --verbose
	$(PYTEST)

# Downloads Granite and SmolLM2 (3 GB).
test-slow: test-programs
	scripts/setup slow
	$(PYTEST) -m slow -rPs

bench: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target benchmarks
	$(BUILD)/winnow_bench $(BENCH_FLAGS)

lint: configure
	scripts/setup lint
	scripts/lint $(BUILD)

# Ninja is only for a new folder: one that plain CMake has configured keeps its generator.
configure:
	scripts/setup build
	cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

test-programs: configure
	scripts/setup test
	cmake --build $(BUILD) --parallel $(JOBS) --target all tests
