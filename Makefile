# Each target sets up what it needs, in .venv.

PYTHON ?= python3
TORCH ?= 2.13.0
VENV ?= .venv
LIBRARIES_VENV ?= $(VENV)-libraries
SERVING_VENV ?= $(VENV)-vllm
FUZZ_SECONDS ?= 60

export PATH := $(abspath $(VENV))/bin:$(PATH)
CXX_FILES = $(shell find csrc tests examples benchmarks -name '*.cpp' -o -name '*.h' -o -name '*.asc')
# ATen includes omp.h, which the clang-tidy wheel lacks.
TIDY_OPENMP = --extra-arg=-fno-openmp

.PHONY: build compile demo test test-slow test-libraries test-vllm conformance upstream \
	test-runtime fuzz bench docs lint format clean

build: $(VENV)/.installed

# Before pip, which would hide the progress.
compile: $(VENV)/.tools
	python setup.py --quiet build_ext --inplace

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	pip install --quiet torch==$(TORCH) 'setuptools>=77' ninja numpy pyyaml
	touch $@

$(VENV)/.installed: $(VENV)/.tools pyproject.toml | compile
	pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.with-%: $(VENV)/.installed
	pip install --quiet --no-build-isolation --editable '.[$*]'
	touch $@

# It uses the checkout's build, so the package is not installed there.
$(LIBRARIES_VENV)/.installed: tests/libraries/requirements.txt
	$(PYTHON) -m venv $(LIBRARIES_VENV)
	$(LIBRARIES_VENV)/bin/pip install --quiet torch==$(TORCH) --requirement $<
	touch $@

# The recipe of docs/guide/vllm.md. It pins another transformers than the other libraries do.
$(SERVING_VENV)/.installed: examples/vllm/requirements.txt examples/vllm/releases.txt
	$(PYTHON) -m venv $(SERVING_VENV)
	$(SERVING_VENV)/bin/pip install --quiet torch==$(TORCH) hypothesis pytest --requirement $<
	COMPILE_CUSTOM_KERNELS=0 SOC_VERSION=ascend910b2 $(SERVING_VENV)/bin/pip install --quiet \
		--no-deps --no-build-isolation --requirement examples/vllm/releases.txt
	touch $@

demo: build
	python examples/pad_sentences.py

# The workers share the cores, so OpenMP's idle threads must not spin.
test: build $(VENV)/.with-test
	OMP_WAIT_POLICY=PASSIVE pytest --numprocesses auto --maxprocesses 4

test-slow: build $(VENV)/.with-test
	pytest -m slow

test-libraries: compile $(LIBRARIES_VENV)/.installed
	OMP_NUM_THREADS=1 $(LIBRARIES_VENV)/bin/pytest -m libraries tests/libraries tests/plan/test_ranks.py \
		--ignore tests/libraries/vllm $(PYTEST_FLAGS)
	$(if $(PYTEST_FLAGS),,$(MAKE) test-vllm)

test-vllm: compile $(SERVING_VENV)/.installed
	OMP_NUM_THREADS=1 $(SERVING_VENV)/bin/pytest -m libraries tests/libraries/vllm $(PYTEST_FLAGS)

conformance: build $(VENV)/.with-test
	OMP_NUM_THREADS=1 TORCHNPU_SIM_CHIP=ideal \
		pytest tests/conformance --whole-database --numprocesses auto --maxprocesses 4

upstream: build $(VENV)/.with-test
	$(if $(OP_PLUGIN),,$(error name a checkout of op-plugin: make upstream OP_PLUGIN=<folder>))
	python -m tools.upstream "$$OP_PLUGIN" $(UPSTREAM_FLAGS)

test-runtime: build $(VENV)/.with-test
	pytest -m slow tests/driver

fuzz:
	mkdir -p build/fuzz/corpus
	clang++ -std=c++20 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-Icsrc/include tests/op_api/list_tensor/fuzz_decoder.cpp -o build/fuzz/decoder
	cd build/fuzz && ./decoder -max_total_time=$(FUZZ_SECONDS) -max_len=1024 -use_value_profile=1 corpus

bench: build $(VENV)/.with-test
	@for benchmark in benchmarks/bench_*.py; do python $$benchmark || exit; done

docs: build
	python -m tools.operator_page > docs/operators/index.md

lint: build $(VENV)/.with-test $(VENV)/.with-lint
	ruff check
	ruff format --check
	mypy
	clang-format --dry-run --Werror $(CXX_FILES)
	find csrc -name '*.cpp' | xargs -n 1 -P $$(nproc) clang-tidy --quiet -p build $(TIDY_OPENMP)

format: $(VENV)/.with-lint
	ruff check --fix
	ruff format
	clang-format -i $(CXX_FILES)

clean:
	rm -rf build torchnpu_sim/*.so torchnpu_sim/_machine/cann/lib64 torchnpu_sim/_built_with.py
