#!/bin/bash
# Galleries under kills, on a full disk, on Slurm and at scale. Names select some of the checks:
#
#     .ci/long.d/gallery.sh [kills] [full_disk] [slurm] [growth] [scale] [million]
#
# Needs Linux, root (for a small disk and a private cluster), and 20 GB free in TMPDIR.
# `growth` and part of `scale` need the real pages that SCRIBAL_DATA names.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in strace ip munged slurmctld slurmd sbatch; do
    if ! command -v "$tool" >/dev/null; then
        apt-get update
        apt-get install -y --no-install-recommends strace iproute2 munge slurmctld slurmd slurm-client
    fi
done
cargo build --release --bins --example synthesise --example inflate

(($#)) || set -- kills full_disk slurm growth scale million
for check in "$@"; do
    echo "== gallery: $check"
    case $check in
    full_disk) apart=(unshare --mount) ;;
    # The cluster gets a network of its own, and its daemons end with the check.
    slurm) apart=(unshare --net --uts --pid --mount-proc --kill-child) ;;
    *) apart=() ;;
    esac
    PYTHONPATH=.ci/long.d "${apart[@]}" python3 ".ci/long.d/gallery/$check.py"
done
