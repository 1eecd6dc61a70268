# Source this from the repository's root to build with plain `cargo`, after `make setup`.
# LightGBM needs a newer CMake than many systems have, and its bindings need libclang.
tools="${SKEWLESS_TOOLS:-$PWD/.tools}"
export PATH="$tools/bin:$PATH"
LIBCLANG_PATH="$(echo "$tools"/lib/python3*/site-packages/clang/native)"
BINDGEN_EXTRA_CLANG_ARGS="-I$(${CC:-cc} -print-file-name=include)"
export LIBCLANG_PATH BINDGEN_EXTRA_CLANG_ARGS
