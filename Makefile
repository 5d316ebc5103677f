# A thin front to CMake. docs/install.md and docs/contributing.md describe the targets and variables.

PREFIX ?= /usr/local
BUILD ?= build
CMAKE_FLAGS ?=
BENCH ?=
FUZZ ?= *
FUZZ_SECONDS ?= 300
SOAK_SECONDS ?= 600
SOAK_SEED ?=
JOBS ?= $(shell nproc)
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

# $(call configure,FOLDER,FLAGS) and $(call build,FOLDER,FLAGS)
configure = cmake -S . -B $(1) $(2) $(CMAKE_FLAGS) || { scripts/packages --print build; exit 1; }
build = $(call configure,$(1),$(2)); MAKEFLAGS=-s cmake --build $(1) --parallel $(JOBS)
ctest = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir

# Not every shell expands the tilde in PREFIX=~/opt/weir.
prefix = $(patsubst ~/%,$(HOME)/%,$(PREFIX))

.PHONY: all install package demo test test-full test-sanitize test-threads fuzz soak bench lint clean
.PHONY: page-if-possible
.NOTPARALLEL:

all: page-if-possible
	@$(call build,$(BUILD),-DWEIR_TESTS=OFF)

install: page-if-possible
	@$(call build,$(BUILD),-DWEIR_TESTS=OFF -DCMAKE_INSTALL_PREFIX:PATH="$(prefix)")
	@cmake --install $(BUILD)

# Without Node or a network the rest is still built, and CMake lists the page as missing.
page-if-possible:
	@scripts/web bundle || echo "Going on without building the dashboard's page." >&2

package:
	@scripts/packages package
	@scripts/web bundle
	@$(call build,$(BUILD)/package,-DCMAKE_INSTALL_PREFIX=/usr)
	@cd $(BUILD)/package && cpack
	@git archive --prefix=$(release)/ --output=$(BUILD)/package/$(release).tar HEAD
	@tar --append --file $(BUILD)/package/$(release).tar --owner=0 --group=0 \
		--transform 's,^,$(release)/,' web/dist
	@gzip --force $(BUILD)/package/$(release).tar
package: release = weir-$(shell sed -n 's/.*define WEIR_VERSION "\(.*\)"/\1/p' include/weir/base.h)

demo:
	@scripts/packages demo
	@scripts/web bundle
	@$(call build,$(BUILD),-DWEIR_TESTS=OFF)
	@examples/demo $(BUILD)

test:
	@scripts/packages test
	@scripts/web tools bundle
	@$(call build,$(BUILD),-DWEIR_TESTS=ON)
	@$(ctest) $(BUILD) --label-exclude full

test-full: test-threads
	@scripts/packages full
	@scripts/web tools bundle
	@$(call build,$(BUILD),-DWEIR_TESTS=ON)
	@$(ctest) $(BUILD)

test-sanitize:
	@scripts/packages test
	@scripts/web tools bundle
	@$(call build,$(BUILD)/sanitize,-DWEIR_TESTS=ON -DWEIR_WERROR=ON $(sanitizers))
	@$(ctest) $(BUILD)/sanitize --label-exclude full
test-sanitize: sanitizers = -DWEIR_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O2 -g1'
# gcc 12's runtime guesses the bounds of a plugin's thread-local storage from its address, and a
# wrong guess crashes the leak check. Without the guess, it still scans what the loader allocated.
test-sanitize: export ASAN_OPTIONS = intercept_tls_get_addr=0

test-threads:
	@scripts/packages test
	@$(call build,$(BUILD)/threads,-DWEIR_TESTS=ON $(sanitizers)) --target threaded_tests
	@$(ctest) $(BUILD)/threads --label-exclude full --tests-regex '^(net|rpc|dir|stream)_|^(file_codecs|overlay_streams)$$'
test-threads: sanitizers = -DWEIR_SANITIZE=thread -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1'
test-threads: export TSAN_OPTIONS = halt_on_error=1 atexit_sleep_ms=0
test-threads: export WEIR_TEST_TRANSPORT ?= [st]*
# UCX's hooks on mmap() and ThreadSanitizer's crash together.
test-threads: export UCX_MEM_EVENTS = no

fuzz:
	@scripts/packages fuzz
	@$(call build,$(BUILD)/fuzz,-DWEIR_TESTS=ON -DWEIR_FUZZ=ON $(instrumented)) --target fuzzers
	@scripts/fuzz $(BUILD)/fuzz '$(FUZZ)' $(FUZZ_SECONDS)
fuzz: instrumented = -DCMAKE_C_COMPILER=clang -DWEIR_SANITIZE=address,undefined,fuzzer-no-link

soak:
	@scripts/packages test
	@$(call build,$(BUILD),-DWEIR_TESTS=ON) --target soak_programs
	@WEIR_BUILD_DIR=$(BUILD) $(PYTHON) -B tests/soak/campaign.py --seconds $(SOAK_SECONDS) \
		$(if $(SOAK_SEED),--seed $(SOAK_SEED))

bench:
	@scripts/packages bench
	@scripts/web tools bundle
	@$(call build,$(BUILD),-DWEIR_TESTS=OFF -DWEIR_BENCH=ON)
	@$(PYTHON) bench/run.py --build $(BUILD) $(BENCH)

lint:
	@scripts/packages lint
	@scripts/web tools
	@$(call configure,$(BUILD),-DWEIR_TESTS=ON)
	@scripts/lint $(BUILD) $(JOBS)

clean:
	rm -rf $(BUILD) web/node_modules
