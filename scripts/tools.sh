#!/usr/bin/env bash
# Installs programs from conda-forge, once, and prints their folders, colon-separated:
#
#     tools=$(scripts/tools.sh shellcheck nvim=0.12)
#     PATH=$tools:$PATH
set -euo pipefail

fail() {
    echo "tools.sh: $1" >&2
    exit 1
}

(($#)) || fail "name the conda-forge packages to install, as NAME or NAME=VERSION"
root=${XDG_CACHE_HOME:-$HOME/.cache}/anchor-ls-tools
mkdir -p "$root"

folders=()
for package in "$@"; do
    [[ $package =~ ^[a-z0-9][a-z0-9._-]*(=[0-9][0-9a-z._]*)?$ ]] ||
        fail "'$package' is not NAME or NAME=VERSION"
    # A prefix each, so that one program's dependencies never hold another's version back.
    prefix=$root/${package/=/-}
    if [[ ! -e $prefix/.installed ]]; then
        command -v micromamba >/dev/null ||
            fail "installing $package needs micromamba on PATH: see https://mamba.readthedocs.io"
        (
            # One lock for all packages, because they share micromamba's download cache.
            flock 9
            [[ -e $prefix/.installed ]] && exit
            echo "tools.sh: installing $package" >&2
            rm -rf "$prefix" # what an interrupted install left
            micromamba create --yes --quiet --root-prefix "$root/.mamba" --prefix "$prefix" \
                --override-channels --channel conda-forge "$package" >&2 </dev/null
            touch "$prefix/.installed"
        ) 9>"$root/.lock"
    fi
    folders+=("$prefix/bin")
done

IFS=:
echo "${folders[*]}"
