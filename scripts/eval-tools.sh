#!/usr/bin/env bash
# Installs the libraries that the public evaluation sets import, where `anchor-ls eval` looks:
#
#     scripts/eval-tools.sh [python] [javascript] [rust] [go]
set -euo pipefail

libraries=${XDG_CACHE_HOME:-$HOME/.cache}/anchor-ls-eval
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$libraries"

fail() {
    echo "eval-tools.sh: $1" >&2
    exit 1
}

install_python() {
    python3 -m pip install --quiet --upgrade --target "$libraries/python" 'numpy>=1.26,<3'
}

install_javascript() {
    npm install --silent --prefix "$libraries" js-md5@0.7.3
}

# Built once here, because the sandbox has neither a network nor a cache that lasts.
install_rust() {
    cargo init --quiet --lib --vcs none --name libraries "$scratch/rust"
    cd "$scratch/rust"
    cargo add --quiet rand@0.4 md5@0.7
    cargo add --quiet regex@1.10 --no-default-features --features std,unicode
    CARGO_PROFILE_DEV_DEBUG=false cargo build --quiet --target-dir target
    rm -rf "$libraries/rust"
    mkdir "$libraries/rust"
    cp target/debug/deps/*.rlib "$libraries/rust"
}

# Fills a build cache, without which every task would compile the standard library again.
# The flags and variables must be those of src/eval/harness.rs.
install_go() {
    [[ -d /usr/share/gocode/src/github.com/stretchr/testify ]] ||
        fail "install testify first: apt-get install golang-github-stretchr-testify-dev"
    cd "$scratch"
    cat >main_test.go <<'GO'
package main

import (
	_ "crypto/md5"
	_ "github.com/stretchr/testify/assert"
	"testing"
)

func TestNothing(t *testing.T) {}
GO
    GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 GOCACHE=$libraries/go-cache \
        go test -vet=off main_test.go >/dev/null
}

(($#)) || set -- python javascript rust go
for language; do
    case $language in
    python) (install_python) ;;
    javascript) (install_javascript) ;;
    rust) (install_rust) ;;
    go) (install_go) ;;
    *) fail "'$language' is not python, javascript, rust or go" ;;
    esac
done
