#!/bin/bash
# The error rates of verdicts and of `cluster`, their targets, and `cluster` at scale. Names select some of the checks:
#
#     .ci/long.d/verdicts.sh [identify] [rare_script] [compare] [small] [cluster] [report] [scale]
#
# All but `scale` need the real pages that SCRIBAL_DATA names. Needs Python with NumPy, and 4 GB free in TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo build --release --bins --example synthesise --example inflate
PYTHONPATH=.ci/long.d "${PYTHON:-python3}" .ci/long.d/verdicts/rates.py "$@"
