#!/bin/bash
# Prints the tables of docs/thesis.md, and fails if a figure misses its mark. Names select some:
#
#     .ci/long.d/thesis.sh [clbp] [columns] [moment] [devices] [memory]
#
# Needs Linux, lavapipe, and the real pages that SCRIBAL_DATA names.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -z ${SCRIBAL_DATA:-} ]]; then
    echo "thesis: skipped, since SCRIBAL_DATA is not set"
    exit
fi
cargo build --release --bins --example synthesise
python3 .ci/long.d/thesis/tables.py "$@"
