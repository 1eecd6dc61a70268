#!/usr/bin/env bash
# Runs the benchmarks named, or all of them, on a release build. Run it through `make bench`.
set -euo pipefail
cd "$(dirname "$0")/.."

parts=("$@")
((${#parts[@]})) || parts=(forest transforms http files scale push windows redis python)

# Peers pin their own versions, so each has an environment to itself.
environment() {
    local folder=$SKEWLESS_TOOLS/bench-$1
    [[ -x $folder/bin/pip ]] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --requirement "bench/requirements-$1.txt" >&2
    echo "$folder/bin"
}

cargo build --locked --release --package skewless-cli --package skewless-bench
for part in "${parts[@]}"; do
    echo
    case $part in
    python)
        bin=$(environment python)
        "$bin/pip" install --quiet --force-reinstall --no-deps .
        "$bin/python" bench/python.py
        ;;
    redis) "$CARGO_TARGET_DIR/release/skewless-bench" redis "$(environment feast)/python" ;;
    *) "$CARGO_TARGET_DIR/release/skewless-bench" "$part" ;;
    esac
done
