# `make demo` and `make test` need only Rust, a C++ compiler, make and Python 3.11 or later.

export SKEWLESS_TOOLS ?= $(CURDIR)/.tools
export CARGO_TARGET_DIR ?= $(CURDIR)/target

ENV := . scripts/env.sh &&
PIP := "$(SKEWLESS_TOOLS)/bin/pip" install --quiet --disable-pip-version-check

.PHONY: demo test test-all lint bench fuzz dist build setup setup-all

# Fits the travel model, serves it, and shows that the server and batch scoring agree.
demo: build
	$(ENV) python scripts/demo.py "$(CARGO_TARGET_DIR)/debug/skewless"

test: setup
	$(ENV) cargo test --locked --workspace

# Adds the tests that need Redis, Valkey, clang, the wasm32 target, Java or packages from PyPI.
test-all: test setup-all
	$(ENV) cargo test --locked --workspace --test services
	$(ENV) scripts/test-python.sh

lint: setup-all
	$(ENV) scripts/lint.sh

# `make bench ONLY="serving datasets"` runs some parts.
bench: setup-all
	scripts/install-services.sh wrk
	$(ENV) bench/run.sh $(ONLY)

# `make fuzz ONLY=bundle SECONDS_EACH=60` runs one target, for less than five minutes.
fuzz: setup-all
	$(ENV) fuzz/run.sh $(ONLY)

# The release archive and the wheel, in dist/.
dist: setup
	@$(PIP) "$$(grep ^maturin scripts/requirements-python.txt)"
	$(ENV) scripts/dist.sh

# With the tests' targets, so that cargo picks the same features and nothing is built twice.
build: setup
	$(ENV) cargo build --locked --workspace --bins --examples

setup:
	@test -x "$(SKEWLESS_TOOLS)/bin/pip" || python3 -m venv "$(SKEWLESS_TOOLS)"
	@$(PIP) -r scripts/requirements-build.txt

setup-all: setup
	$(ENV) scripts/install-services.sh
	@$(PIP) $(addprefix -r ,$(wildcard scripts/requirements-*.txt))
