#!/bin/bash
# Prints the tables of docs/bdct.md, and fails if a figure misses its mark. Names select some:
#
#     .ci/long.d/bdct.sh [accuracy] [poor_scans] [foreign] [paper] [settings] [limit]
#
# Needs Linux, ImageMagick, and the real pages that SCRIBAL_DATA names.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -z ${SCRIBAL_DATA:-} ]]; then
    echo "bdct: skipped, since SCRIBAL_DATA is not set"
    exit
fi
if ! command -v convert >/dev/null; then
    apt-get update
    apt-get install -y --no-install-recommends imagemagick
fi
cargo build --release --bins
python3 .ci/long.d/bdct/experiments.py "$@"
