#!/usr/bin/env bash
# Fuzzes the targets named, or all of them. Run it through `make fuzz`.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v cargo-fuzz >/dev/null || cargo install --locked --debug --root "$SKEWLESS_TOOLS" cargo-fuzz
out=$CARGO_TARGET_DIR/fuzz
python fuzz/seed.py "$out/corpus"
# Sanitizers need a nightly compiler, and none of these parsers has `unsafe` in it.
for target in ${@:-$(cargo fuzz list)}; do
    cargo fuzz run --sanitizer none --codegen-units 16 --target-dir "$out" "$target" "$out/corpus/$target" -- \
        -max_total_time="${SECONDS_EACH:-300}" -timeout=10 -rss_limit_mb=2048 -print_final_stats=1
done
