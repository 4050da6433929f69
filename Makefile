# Everything uses the release profile, so that llama.cpp is built once.
CARGO_FLAGS = --release --locked
export ANCHOR_LS_BIN ?= $(abspath $(or $(CARGO_TARGET_DIR),target))/release/anchor-ls

.PHONY: demo build install test test-editors lint

demo: build
	"$(ANCHOR_LS_BIN)" demo

build:
	scripts/setup.sh build
	cargo build $(CARGO_FLAGS)

install:
	scripts/setup.sh build
	cargo install --locked --path .

test: build
	scripts/setup.sh test
	"$(ANCHOR_LS_BIN)" model pull smollm2-360m
	cargo test $(CARGO_FLAGS)

test-editors: export ANCHOR_LS_MODEL = smollm2-360m
test-editors: build
	scripts/setup.sh test
	editors/nvim/test/run
	editors/helix/test/run
	tests/ssh/run
	editors/vscode/test/run

lint:
	scripts/setup.sh build
	cargo fmt --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	scripts/lint.sh
