#!/bin/sh
# Usage: build.sh [OUT.wasm]. Needs clang and lld.
# The stack goes first in memory, so that an overflow traps and can't spoil the data.
exec "${CLANG:-clang}" --target=wasm32 -std=c11 -O2 -Wall -Wextra -Werror \
    -ffreestanding -nostdlib -mbulk-memory -Wl,--no-entry,--stack-first \
    -o "${1:-example.wasm}" "$(dirname "$0")/example.c"
