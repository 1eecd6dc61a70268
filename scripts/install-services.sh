#!/usr/bin/env bash
# Installs what `make test-all` needs beyond Rust and Python, and any Debian packages named as
# arguments, where the program isn't there already. Tests start their own servers, on loopback.
set -euo pipefail

has() { command -v "$1" >/dev/null; }

missing=()
for pair in redis-server openssl clang wasm-ld:lld java:default-jre-headless "$@"; do
    has "${pair%:*}" || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
    has apt-get || { echo "error: install these, then run this again: ${missing[*]}" >&2 && exit 1; }
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# Debian 12 has no Valkey, and conda-forge does.
if (($# == 0)) && ! has valkey-server; then
    has micromamba || { echo "error: install valkey-server or micromamba, then run this again" >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$SKEWLESS_TOOLS/valkey" --channel conda-forge valkey-server
    ln -sf ../valkey/bin/valkey-server "$SKEWLESS_TOOLS/bin/"
fi

[[ -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]] || rustup target add wasm32-unknown-unknown
