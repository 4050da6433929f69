#!/usr/bin/env bash
# Installs what `build` or `test` needs and this machine lacks.
set -euo pipefail

has() { command -v "$1" >/dev/null; }

has cargo || {
    echo "setup.sh: install Rust 1.95 or later first, from https://rustup.rs" >&2
    exit 1
}

missing=()
if [[ ${1:?say build or test} == build ]]; then
    has cmake || missing+=(cmake)
    has c++ || missing+=(g++)
    if has dpkg-query && ! dpkg-query --show --showformat '${Status}\n' 'libclang-*dev' 2>/dev/null | grep ' installed' >/dev/null; then
        missing+=(libclang-dev)
    fi
else
    # Generated code runs in a sandbox, in Python and JavaScript as well as C++ and Rust.
    has bwrap || missing+=(bubblewrap)
    has python3 || missing+=(python3)
    has node || missing+=(nodejs)
fi
((${#missing[@]})) || exit 0

if has apt-get; then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
elif has brew && [[ ${missing[*]} == cmake ]]; then
    brew install cmake
else
    echo "setup.sh: please install ${missing[*]} (these are Debian's names)" >&2
    exit 1
fi
