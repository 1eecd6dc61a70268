#!/usr/bin/env bash
# Compiles the standard modules, the test guests and Python's runtime. They are committed, so that
# nothing else needs the wasm32 target.
# With --check, only tells whether they were built from the present sources.
set -euo pipefail
cd "$(dirname "$0")/.."

modules=crates/wasm/modules
guests=crates/wasm/tests/guests
runtime=crates/compiler/runtime.wasm
record=$modules/built-from.sha256

hashes() {
    local sha256=(sha256sum)
    command -v sha256sum >/dev/null || sha256=(shasum -a 256)
    find scripts/build-transforms.sh transforms crates/udf crates/udf-macros crates/compiler-abi \
        $modules $guests $runtime \
        -name target -prune -o -type f \
        \( -name '*.rs' -o -name 'Cargo.*' -o -name '*.sh' -o -name '*.wasm' \) -print |
        LC_ALL=C sort | xargs "${sha256[@]}"
}

if [[ ${1:-} == --check ]]; then
    hashes | diff $record - >&2 && exit
    echo "error: the compiled transforms are out of date; run scripts/build-transforms.sh" >&2
    exit 1
fi

cargo fetch --manifest-path transforms/Cargo.toml --target wasm32-unknown-unknown

# Panic messages hold source paths, which must not tell of the machine that built them.
flags=(-Ctarget-feature=+simd128 "--remap-path-prefix=$PWD/=")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/; do
    flags+=("--remap-path-prefix=$registry=")
done
flags+=("--remap-path-prefix=$(rustc --print sysroot)/lib/rustlib/src/rust/=")
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

options=(--manifest-path transforms/Cargo.toml --target wasm32-unknown-unknown --profile wasm)
built=$CARGO_TARGET_DIR/wasm32-unknown-unknown/wasm
mkdir -p $modules $guests

for name in geo time math list text regex; do
    cargo rustc "${options[@]}" --package skewless-$name --crate-type cdylib
    install -m 644 "$built/skewless_$name.wasm" $modules/$name.wasm
done

cargo build "${options[@]}" --package skewless-guests --examples
for source in transforms/guests/examples/*.rs; do
    install -m 644 "$built/examples/$(basename "$source" .rs).wasm" $guests
done

# With its relocations, and no strings merged, so that the compiler can tell what refers to what.
cargo rustc "${options[@]/%wasm/runtime}" --package skewless-python-runtime --crate-type cdylib -- \
    -Clink-arg=--emit-relocs -Clink-arg=-O0
install -m 644 "${built%wasm}runtime/skewless_python_runtime.wasm" $runtime

hashes >$record
