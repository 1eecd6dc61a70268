#!/usr/bin/env bash
# Builds the release archive and the wheel in dist/, and runs the main job with each of them, away
# from the checkout. Run it through `make dist`.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo build --locked --release --package skewless-cli
built=$CARGO_TARGET_DIR/release/skewless
name=$("$built" --version | tr ' ' -)-$(rustc --print host-tuple)
folder=$scratch/packed/$name
mkdir -p dist "$folder/completions"
strip -o "$folder/skewless" "$built"
cp -r README.md CHANGELOG.md LICENSE docs deploy "$folder"
for shell in bash fish zsh; do
    "$built" completions $shell >"$folder/completions/skewless.$shell"
done
tar --create --gzip --owner 0 --group 0 --file "dist/$name.tar.gz" --directory "$scratch/packed" "$name"
tar --extract --file "dist/$name.tar.gz" --directory "$scratch"
python scripts/demo.py "$scratch/$name/skewless"

MATURIN_NO_MISSING_BUILD_BACKEND_WARNING=1 maturin build --locked --release --out "$scratch/wheel"
python -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "$scratch"/wheel/*.whl
python scripts/demo.py "$scratch/venv/bin/skewless"
cp "$scratch"/wheel/*.whl dist
