#!/bin/bash
# Prints the figures of docs/vlad.md. Names select some:
#
#     .ci/long.d/accuracy.sh [sets] [degraded] [held_out] [unlabelled] [dropped] [uneven] [queries]
#
# Needs Python with NumPy and Pillow, and the real pages that SCRIBAL_DATA names.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -z ${SCRIBAL_DATA:-} ]]; then
    echo "accuracy: skipped, since SCRIBAL_DATA is not set"
    exit
fi
cargo build --release
PYTHONPATH=.ci/long.d "${PYTHON:-python3}" .ci/long.d/accuracy/figures.py "$@"
