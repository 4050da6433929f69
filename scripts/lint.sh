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
)
editors/nvim/lint
editors/vscode/lint
.github/lint
