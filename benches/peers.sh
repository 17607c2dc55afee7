#!/bin/sh
# Installs the peers and times each beside Scribal, on the same input and cores.
# usage: benches/peers.sh [PART...] [--evaluate METHOD LABELS.csv]... [--device gpu]    (see --help)
# PYTHON names an interpreter that has the peers already.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

if [ -z "${PYTHON:-}" ]; then
    PYTHON=$here/../target/peers/bin/python
    [ -x "$PYTHON" ] || python3 -m venv "$here/../target/peers"
    "$PYTHON" -m pip install --quiet -r "$here/peers/requirements.txt"
    case "$*" in *--device*) "$PYTHON" -m pip install --quiet torch ;; esac
fi

# The OpenBLAS inside FAISS and OpenCV takes a recent processor for a very old one unless it is told.
if grep -qs avx512vl /proc/cpuinfo; then
    export OPENBLAS_CORETYPE=SkylakeX
elif grep -qs avx2 /proc/cpuinfo; then
    export OPENBLAS_CORETYPE=Haswell
fi
# Without these, NumPy's large temporaries cost a page fault for every page.
export MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=4000000000

PYTHONPATH=$here/baseline exec "$PYTHON" "$here/peers/compare.py" "$@"
