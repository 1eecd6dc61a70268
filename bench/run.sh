#!/usr/bin/env bash
# Runs the benchmarks named, or all of them, on a release build. Run it through `make bench`.
# With BENCH_BINARIES set to a folder, it runs the binaries there and builds nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

compared=(serving feast forests datasets wide monitoring kafka)
parts=("$@")
((${#parts[@]})) || parts=("${compared[@]}" forest transforms compiled files scale idle lasting push windows redis python)

# Peers pin their own versions, so each has an environment to itself.
environment() {
    local folder=$SKEWLESS_TOOLS/bench-$1
    [[ -x $folder/bin/pip ]] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check \
        --requirement "bench/requirements-$1.txt" >&2 || return
    echo "$folder/bin"
}

[[ -v BENCH_BINARIES ]] || cargo build --locked --release --package skewless-cli --package skewless-bench
bench=${BENCH_BINARIES:-$CARGO_TARGET_DIR/release}/skewless-bench
for part in "${parts[@]}"; do
    echo
    if [[ " ${compared[*]} " == *" $part "* ]]; then
        [[ $part != feast ]] || environment feast >/dev/null
        bin=$(environment peers)
        "$bin/python" bench/compare.py "$part"
    elif [[ $part == python ]]; then
        bin=$(environment python)
        "$bin/pip" install --quiet --force-reinstall --no-deps .
        "$bin/python" bench/python.py
    elif [[ $part == compiled ]]; then
        "$(environment numba)/python" bench/compiled.py "${bench%-bench}"
    elif [[ $part == redis ]]; then
        "$bench" redis "$(environment feast)/python"
    else
        "$bench" "$part"
    fi
done
