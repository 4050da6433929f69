#!/usr/bin/env bash
# Lints and type-checks all the code that is not Rust.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$(scripts/tools.sh ruff mypy shellcheck)

(
    PATH=$tools:$PATH
    git grep -lz '^#!/usr/bin/env bash' | xargs -0 shellcheck
    ruff format --no-cache --check .
    ruff check --no-cache .
    mypy --strict --cache-dir /dev/null src/check/driver.py src/cli/bench/sample.py
    mypy --strict --cache-dir /dev/null tests/terminal tests/ssh editors/{nvim,helix}/test
    # These record fixtures with PyTorch, which is too large to install for its types.
    for recorder in tests/fixtures/*/record.py; do
        mypy --strict --cache-dir /dev/null --ignore-missing-imports --follow-imports=skip "$recorder"
    done
)
editors/nvim/lint
editors/vscode/lint
.github/lint
