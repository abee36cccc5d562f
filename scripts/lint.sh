#!/usr/bin/env bash
# Checks the formatting of all Rust code, and lints the scripts and the release workflow.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
need_packages lint
cargo fmt --check
rustfmt --check --edition 2024 fuzz/targets/*.rs
shellcheck --external-sources --source-path SCRIPTDIR dev .ci/run scripts/*.sh fuzz/run.sh packaging/*.sh packaging/*/*.sh
need_python "$TOOLS/python-lint" ruff mypy 'pyspark==4.*'
PATH=$TOOLS/python-lint/bin:$PATH
ruff format --no-cache --check --quiet packaging
ruff check --no-cache --quiet packaging
mypy --strict --no-error-summary --cache-dir target/mypy packaging/notices.py packaging/spark/*.py
if has micromamba; then
  need_conda "$TOOLS/actionlint" actionlint
  "$TOOLS/actionlint/bin/actionlint" .github/workflows/*.yml
fi
