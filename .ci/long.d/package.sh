#!/bin/bash
# Installs Scribal outside the checkout, from its package and from a git URL, and indexes and searches with each
# on the CPU and on lavapipe. Only what is committed is tested.
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The two installs share their dependencies' build.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}
git clone --quiet "$project" clone
(cd clone && cargo package --locked --no-verify --target-dir "$work/package")
mkdir unpacked
tar -xzf package/package/scribal-*.crate -C unpacked --strip-components 1
cargo install --locked --root from-package --path unpacked
cargo install --locked --root from-git --git "file://$work/clone" scribal
cp -r clone/fixtures/pages scans
rm -rf clone unpacked

for root in from-package from-git; do
    for device in cpu llvmpipe; do
        scribal=$root/bin/scribal
        gallery=gallery-$root-$device
        "$scribal" index "$gallery" scans --device "$device"
        "$scribal" search "$gallery" scans/hand2_1.jpg --device "$device" --top 3 --csv --report hits.html >hits.csv
        [[ $(cut -d, -f5 hits.csv | grep -c hand2_) == 3 && $(grep -o '<img' hits.html | wc -l) == 8 ]]
        echo "== package: $root indexes and searches on $device"
    done
done
