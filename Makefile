# The front door. CMake builds the C++; `make help` lists the targets.
PYTHON ?= python3
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BLOCK ?=
LINKS ?= 1 4
SEEDS ?= 3
SIM ?= verilator
CLOCKS ?=
PART ?= xcku5p-ffvb676-2-e
PERIOD ?= 6.4
STREAMS ?= ap_fifo
VITIS_OUT ?= $(BUILD)/vitis
# These reach the script as they were typed: make does not expand them.
$(foreach name,PRESET PCIE SMA SMA_ACTIVE SEED PCI_ID CABLE DECODER FILTER CLASSIFIER SETTINGS,$(eval override export $(name) := $$(value $(name))))

# Relative, so that no character of the checkout's path meets the shell.
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export NANET_BUILD_DIR := $(abspath $(BUILD))
# Where bytecode may not lie beside the sources it goes here, or each of a build's Pythons would compile anew.
ifdef PYTHONDONTWRITEBYTECODE
unexport PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX := $(CURDIR)/.venv/bytecode
endif
# Few of the installed modules are ever imported, and Python compiles those when they are.
PIP := $(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
SOURCES = $(wildcard $(shell git ls-files --cached --others --exclude-standard '*.c' '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh'))
COSIM_verilator := cosim
COSIM_ghdl := cosim_ghdl
COSIM = $(or $(COSIM_$(SIM)),$(error SIM is verilator or ghdl, not $(SIM)))$(BLOCK:%=_%)
# Built together beforehand, because tests that build them on demand would take turns.
TESTED_ENGINES := $(addprefix engine_card_,x1 x4_no_rings x1_no_rings)
TESTED_ENGINES += ghdl_card_x1 verilog_card_x1_raw verilog_card_x4
TESTED_ENGINES += board_card_x1 board_card_x4_no_rings
TESTED_ON_HOST := engine_csim_x1 engine_csim_x4 nanet nanet_offload nanet_tristan bench_receiver library_tests
TESTED_ON_HOST += nanet_offload_sanitized nanet_gpu_stand_in
DE5NET = integration/de5net/command.py --build '$(BUILD)'

.PHONY: FORCE gpu de5net program help setup demo csim rtl cosim check report tested-engines test test-slow test-fresh test-vfio test-driver soak lint format clean
.DEFAULT_GOAL := help

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

.venv/.base: pyproject.toml constraints.txt
	scripts/install-packages base
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.full: .venv/.base
	scripts/install-packages full
	$(PIP) --editable '.[rtl,dev]'
	touch $@

.venv/.report: .venv/.full
	$(PIP) --editable '.[report]'
	touch $@

.venv/.gpu: .venv/.base
	$(PIP) --editable '.[gpu]'
	touch $@

# Asked every time, because a tool may have arrived since. It does nothing if none has.
$(BUILD)/dev/build.ninja: .venv/.full FORCE
	@$(BIN)/python -m nanet_sim.building.build

setup: rtl ## Install every tool and build the engines; the command is then .venv/bin/nanet
	$(BIN)/python -c 'from nanet_sim.building.build import build_engine; build_engine("csim"); build_engine("csim", 4)'

demo: .venv/.base ## Generate a burst, find its rings in C simulation, score them and draw them
	$(BIN)/nanet demo --out $(BUILD)/demo

rtl: $(BUILD)/dev/build.ninja ## Write the card's Verilog and VHDL, and build the Verilator engines [LINKS="1 4"]
	cmake --build $(BUILD)/dev -j $(JOBS) --target $(foreach n,$(LINKS),engine_card_x$(n) engine_card_x$(n)_no_rings vhdl_card_x$(n))
	@$(foreach n,$(LINKS),echo "The card with $(n) link(s) is $(BUILD)/dev/rtl/card_x$(n)/card_x$(n).v, and .vhd";)

csim: $(BUILD)/dev/build.ninja ## Run the C++ testbenches [BLOCK=name]
	cmake --build $(BUILD)/dev -j $(JOBS) --target csim$(BLOCK:%=_%)
	ctest --test-dir $(BUILD)/dev -j $(JOBS) --output-on-failure --no-tests=error -L '^csim$(BLOCK:%=_%)$$'

cosim: export HLS2RTL_GHDL_CLOCKS := $(value CLOCKS)
cosim: $(BUILD)/dev/build.ninja ## Run the testbenches on the RTL, against C, under stalls [BLOCK=name] [SIM=ghdl [CLOCKS=n]]
	cmake --build $(BUILD)/dev -j $(JOBS) --target $(COSIM)
	ctest --test-dir $(BUILD)/dev -j $(JOBS) --output-on-failure --no-tests=error -L '^$(COSIM)$$'

check: cosim .venv/.report ## After an edit: C against RTL, II, and the change in size [BLOCK=name]
	$(BIN)/python scripts/report.py check $(BUILD)/dev $(BLOCK:%=--block %)

report: cosim .venv/.report ## Place and route, and update docs/reference/resources.md; slow [BLOCK=name] [SEEDS=1]
	$(BIN)/python scripts/report.py report $(BUILD)/dev $(BLOCK:%=--block %) --seeds $(SEEDS) --jobs $(JOBS)
	$(if $(BLOCK),,$(BIN)/python scripts/presets.py $(BUILD)/dev --jobs $(JOBS))

gpu: .venv/.gpu ## Build libnanet_gpu with NVIDIA's packaged compiler; `nanet bench gpu` then runs it
	cuda=$$($(BIN)/python -c 'import nvidia.cu13 as cuda; print(*cuda.__path__)') && \
	LIBRARY_PATH="$$cuda/lib" cmake -S . -B $(BUILD)/gpu -G Ninja -DPython_EXECUTABLE="$$(pwd -P)/$(BIN)/python" \
		-DNANET_GPU=ON -DCMAKE_CUDA_COMPILER="$$cuda/bin/nvcc"
	cmake --build $(BUILD)/gpu -j $(JOBS) --target nanet_gpu

de5net: ## Write the DE5-Net's Quartus project, and compile it if Quartus is there [PRESET=nic|merge|full] [PCIE=gen3] [SMA=pulse|busy] [SETTINGS=file.toml] [DECODER|FILTER|CLASSIFIER=file.hpp]
	@$(PYTHON) $(DE5NET) targets > /dev/null
	@$(MAKE) --no-print-directory --silent $(BUILD)/dev/build.ninja
	cmake --build $(BUILD)/dev -j $(JOBS) --target $$($(PYTHON) $(DE5NET) targets)
	@$(BIN)/python $(DE5NET) build

program: ## Load that bitstream into the board [PRESET=...] [PCIE=...] [SMA=...] [CABLE=name]
	@$(PYTHON) $(DE5NET) program

# What the user typed reaches the tool as text: neither make nor the shell expands it.
unexport BLOCK PART PERIOD STREAMS
.PHONY: vitis vitis-lint
vitis: export VITIS_BLOCK := $(value BLOCK)
vitis: export VITIS_PART := $(value PART)
vitis: export VITIS_PERIOD := $(value PERIOD)
vitis: export VITIS_STREAMS := $(value STREAMS)
vitis: $(BUILD)/dev/build.ninja ## Write a block's Vitis HLS projects, and run Vitis if it is installed BLOCK=name [PART=part]
	@cmake --build $(BUILD)/dev --target vitis_inputs
	@$(BIN)/python -m hls2vitis build $(BUILD)/dev/vitis_tops.ini --out $(VITIS_OUT) --block="$$VITIS_BLOCK" \
		--part="$$VITIS_PART" --period="$$VITIS_PERIOD" --streams="$$VITIS_STREAMS"

vitis-lint: $(BUILD)/dev/build.ninja ## Hold the kernels against the rules in AMD's guide [UPDATE=1]
	cmake --build $(BUILD)/dev --target vitis_inputs
	$(BIN)/python -m hls2vitis lint $(BUILD)/dev/vitis_tops.ini --declared docs/reference/vitis-rules.md --jobs $(JOBS) \
		--header integration/card.hpp $(if $(UPDATE),--update)

tested-engines: $(BUILD)/dev/build.ninja
	cmake --build $(BUILD)/dev -j $(JOBS) --target $(TESTED_ENGINES)
	$(BIN)/python -c 'import sys, nanet.binding.building as b; b.build_host_target(*sys.argv[1:])' $(TESTED_ON_HOST)

test: csim cosim tested-engines ## Run all but the slow tests
	pytest -n $(JOBS)

# Their lengths differ widely, so an idle worker takes over another's tests.
test-slow: TESTED_ENGINES += engine_card_x1_no_rings_traced board_card_x4_no_rings_gen3
test-slow: tested-engines ## Run the other tests of behaviour, as CI does after `make test`
	scripts/install-packages slow
	pytest -n $(JOBS) --dist worksteal -m 'slow and not soak'

test-fresh: .venv/.base ## Run the README's commands in a bare Debian root; needs root, and is not part of `make test` [KEEP=1]
	scripts/install-packages fresh
	tests/fresh/run '$(BUILD)'

test-vfio: .venv/.base ## Run the VFIO layer in a QEMU guest; downloads a kernel, and is not part of `make test`
	scripts/install-packages guest
	tests/vfio/run $(BUILD)

test-driver: .venv/.base ## Run the Linux driver in a QEMU guest, on the simulated card; downloads a kernel, and is not part of `make test`
	scripts/install-packages guest
	tests/driver/run $(BUILD)

soak: $(BUILD)/dev/build.ninja ## Run more seeds and longer bursts of what those two check
	pytest -n $(JOBS) -m soak

lint: vitis-lint ## ruff, mypy, the layers, clang-format, clang-tidy and the rules of Vitis HLS
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache
	clang-format --dry-run --Werror $(SOURCES)
	scripts/install-packages driver
	scripts/tidy $(BUILD)/dev $(JOBS)

format: .venv/.full ## Format the sources in place
	ruff format .
	clang-format -i $(SOURCES)

clean: ## Remove what was built
	rm -rf $(BUILD)
