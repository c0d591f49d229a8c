# The commands of the README. Each installs what it lacks; CMake does the building.

BUILD ?= build
CMAKE_FLAGS ?=
# A compiler takes up to 1.5 GB.
JOBS ?= $(shell awk -v cores=$$(nproc) '/^MemTotal/ { fit = int($$2 / 1500000); \
          print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)
# Where nothing can be installed, `SETUP=:` skips that and takes python3 from the PATH.
# `PYTHON=FILE` names another.
SETUP = scripts/setup
PYTHON = $(if $(filter :,$(SETUP)),python3,$(shell scripts/setup --print-environment)/bin/python)
RUN_PYTHON = WINNOW_BUILD=$(BUILD) PYTHONPATH="$(abspath $(BUILD))/python$${PYTHONPATH:+:$$PYTHONPATH}" "$(PYTHON)"
PYTEST = $(RUN_PYTHON) -m pytest

.PHONY: build python stubs demo test test-slow bench bench-python bench-targets bench-tokenizer \
        gpu-check lint fuzz configure test-programs
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD) --parallel $(JOBS)

# The module, for `PYTHONPATH=build/python`. `pip install .` is the way to install it.
python: configure
	$(SETUP) python
	cmake --build $(BUILD) --parallel $(JOBS) --target python

# After a change to python/core/.
stubs: python
	$(SETUP) lint
	$(RUN_PYTHON) scripts/stubs.py

demo: build
	$(BUILD)/winnow run experiments/configs/demo.yaml

# A program or a file of tests for each core. Idle OpenMP threads would spin, and starve the others.
test: test-programs
	OMP_WAIT_POLICY=passive ctest --test-dir $(BUILD) --verbose --parallel $(JOBS)
	OMP_WAIT_POLICY=passive $(PYTEST) --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile

# Downloads Granite and SmolLM2 (3 GB).
test-slow: test-programs
	$(SETUP) slow
	$(PYTEST) -m slow -rPs

# `make bench BENCH_FLAGS=--help` lists the flags.
bench: configure
	$(SETUP) bench
	cmake --build $(BUILD) --parallel $(JOBS) --target all benchmarks
	$(RUN_PYTHON) -m bench $(BENCH_FLAGS)

bench-targets: configure
	$(SETUP) bench
	cmake --build $(BUILD) --parallel $(JOBS) --target all winnow_bench
	$(RUN_PYTHON) -m bench.targets $(BENCH_FLAGS)

bench-python: build python
	$(SETUP) test
	$(RUN_PYTHON) -m bench.python_module $(BENCH_FLAGS)

bench-tokenizer: configure
	$(SETUP) test
	cmake --build $(BUILD) --parallel $(JOBS) --target tokenizer_timer
	$(RUN_PYTHON) -m bench.tokenizer $(BENCH_FLAGS)

# `make gpu-check GPU_CHECK_FLAGS=--help` lists the parts and the flags.
gpu-check: configure
	$(SETUP) test
	"$(PYTHON)" scripts/gpu-check --build $(BUILD) --bench-flags="$(BENCH_FLAGS)" $(GPU_CHECK_FLAGS)

lint: python
	$(SETUP) lint
	scripts/lint $(BUILD)

# `make fuzz FUZZ="jinja plan" FUZZ_SECONDS=60` runs some of the fuzzers, for less long.
FUZZ ?= jinja safetensors gguf plan tokenizer
FUZZ_SECONDS ?= 600
fuzz:
	$(SETUP) fuzz
	cmake -S . -B $(BUILD)-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DWINNOW_CUDA=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target $(FUZZ:%=%_fuzzer)
	fuzz/run $(BUILD)-fuzz $(FUZZ_SECONDS) $(FUZZ)

# Ninja is only for a new folder: one that plain CMake has configured keeps its generator.
configure:
	$(SETUP) build
	cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)

test-programs: configure
	$(SETUP) test
	cmake --build $(BUILD) --parallel $(JOBS) --target all tests
