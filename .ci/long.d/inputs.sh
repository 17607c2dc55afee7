#!/usr/bin/env bash
# The reader on public test files, on real pages and at scale.
# Needs ImageMagick, libtiff's tools, Poppler's tools, and Python with NumPy and Pillow.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo build --release --bin scribal --example read_pages
python=${PYTHON:-python3}
"$python" .ci/long.d/inputs/archives.py target/release/scribal claims entries volume masters
if [[ -z ${SCRIBAL_DATA:-} ]]; then
    echo "skipped the public test files and the real pages: SCRIBAL_DATA is not set"
    exit
fi
"$python" .ci/long.d/inputs/pixels.py target/release/examples/read_pages "$SCRIBAL_DATA/formats"
"$python" .ci/long.d/inputs/archives.py target/release/scribal hands blanks
