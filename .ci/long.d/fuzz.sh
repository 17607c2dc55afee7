#!/usr/bin/env bash
# Fuzzes the parsers: their property tests, with many more mutations and a new seed each time.
set -euo pipefail
cd "$(dirname "$0")/../.."

export PROPTEST_CASES=${PROPTEST_CASES:-50000} PROPTEST_RNG_SEED=${PROPTEST_RNG_SEED:-$RANDOM}
echo "PROPTEST_CASES=$PROPTEST_CASES PROPTEST_RNG_SEED=$PROPTEST_RNG_SEED"
cargo test --release --lib input::tests::fuzz
