#!/bin/sh
# Checks and times every kernel and method on a card, and prints a report to paste.
# usage: benches/gpu.sh [DEVICE [BENCH ARGUMENTS...]]    DEVICE is as for --device; the default is gpu
set -eu
cd "$(dirname "$0")/.."
device=${1:-gpu}
[ $# -eq 0 ] || shift

cargo build --release --locked --quiet
scribal() { cargo run --release --locked --quiet -- "$@"; }

printf '## Adapters and checks\n\n```\n'
scribal devices
scribal check --device "$device"
printf '```\n\n## On the card\n\n'
scribal bench --device "$device" --markdown "$@"
printf '\n## On the CPU beside it\n\n'
scribal bench --device cpu --markdown "$@"

# Last, since no card has yet passed it: the report above stands whatever happens here.
printf '\n## On the card, with cooperative matrices if it has them\n\n```\n'
export SCRIBAL_COOPERATIVE=1
scribal check --device "$device"
printf '```\n\n'
scribal bench project nearest dots scan --size large --device "$device" --markdown
