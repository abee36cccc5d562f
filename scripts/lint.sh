#!/usr/bin/env bash
# Checks the formatting of all Rust code, and lints every shell script.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
need_packages lint
cargo fmt --check
rustfmt --check --edition 2024 fuzz/targets/*.rs
shellcheck --external-sources dev .ci/run scripts/*.sh fuzz/run.sh
