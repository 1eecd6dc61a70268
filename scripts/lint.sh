#!/usr/bin/env bash
# Formatting, lints, types and the edges between crates and files. Run it through `make lint`.
set -euo pipefail
cd "$(dirname "$0")/.."

python scripts/check_layers.py
python scripts/check_imports.py
ruff format --check .
ruff check .
mypy

cargo fmt --all --check
cargo fmt --all --check --manifest-path transforms/Cargo.toml
cargo fmt --check --manifest-path fuzz/Cargo.toml
cargo clippy --locked --workspace --all-targets --test services -- -D warnings
cargo clippy --locked --manifest-path fuzz/Cargo.toml -- -D warnings
# The lean build, for serving alone.
cargo clippy --locked --package skewless-cli --no-default-features -- -D warnings
cargo clippy --locked --manifest-path transforms/Cargo.toml --workspace --all-targets -- -D warnings
cargo clippy --locked --manifest-path transforms/Cargo.toml --workspace --lib --examples \
    --target wasm32-unknown-unknown -- -D warnings
