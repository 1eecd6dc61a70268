#!/usr/bin/env bash
# Installs what `make test-all` needs beyond Rust and Python, and any Debian packages named as
# arguments, where the program isn't there already. Tests start their own servers, on loopback.
set -euo pipefail

has() { command -v "$1" >/dev/null; }

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

missing=()
for pair in redis-server openssl curl chromium faketime clang wasm-ld:lld java:default-jre-headless "$@"; do
    has "${pair%:*}" || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
    has apt-get || { echo "error: install these, then run this again: ${missing[*]}" >&2 && exit 1; }
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# Links a package's programs into the tools, unless the first is there already. PROGRAM:NAME renames one.
from_conda_forge() {
    local folder=$1 package=$2 && shift 2
    has "${1#*:}" && return
    has micromamba || { echo "error: install $package or micromamba, then run this again" >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$SKEWLESS_TOOLS/$folder" --channel conda-forge "$package"
    for program; do ln -sf "../$folder/bin/${program%:*}" "$SKEWLESS_TOOLS/bin/${program#*:}"; done
}

# Unpacks a Debian package's programs into the tools, so that its service is not started.
unpacked_from_debian() {
    local package=$1 folder=$SKEWLESS_TOOLS/$1 && shift
    has "$1" && return
    has apt-get || { echo "error: install $*, then run this again" >&2 && exit 1; }
    # A new machine may have no package lists yet.
    "${as_root[@]}" apt-get update -qq
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
    for program; do ln -sf "../$package/usr/bin/$program" "$SKEWLESS_TOOLS/bin/"; done
}

# Debian 12 has no Valkey or SeaweedFS, and its PostgreSQL starts a server of its own.
if (($# == 0)); then
    from_conda_forge valkey valkey-server valkey-server
    from_conda_forge redis-6 redis-server=6.2 redis-server:redis-server-6
    from_conda_forge seaweedfs seaweedfs weed
    from_conda_forge postgresql postgresql initdb postgres psql
    # conda-forge's Prometheus comes without promtool.
    unpacked_from_debian prometheus promtool prometheus
fi

[[ -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]] || rustup target add wasm32-unknown-unknown
