#!/bin/bash
# Indexes an archive on a Slurm cluster: one job fits a model, an array indexes the shards, and
# one job merges them into GALLERY. Run it on a login node; it submits the three and prints their ids.
#
#     slurm-index.sh WORK GALLERY SHARDS INPUT...
#
# WORK holds the model, the shards and the logs. Keep it: the next run then reads only what has
# changed. Any job may be killed and requeued. Every node must see all paths by the same names.
#
# SCRIBAL is the command to run (scribal), METHOD the method (vlad), and CPUS the cores of a job (8).
# PRUNE=1 removes pages whose scans are gone. sbatch's own variables choose the rest, for example
# SBATCH_PARTITION, SBATCH_TIMELIMIT, or SBATCH_GPUS=1 to give each job a card.
set -euo pipefail

usage() {
    echo "usage: $0 WORK GALLERY SHARDS INPUT..." >&2
    exit 2
}

step=submit
if [[ ${1-} == --step=* ]]; then
    step=${1#--step=}
    shift
fi
(($# >= 4)) && [[ $3 =~ ^[1-9][0-9]*$ ]] || usage
arguments=("$@")
work=$1 gallery=$2 shards=$3
shift 3
model=$work/model
prune=()
[[ ${PRUNE-} != 1 ]] || prune=(--prune)

# Status 3 means that some scans were unreadable. The log names them, and the next step may go on.
run() {
    "${SCRIBAL:-scribal}" "$@" || (($? == 3))
}

submit() {
    local step=$1
    shift
    sbatch --parsable --job-name="scribal-$step" --cpus-per-task="${CPUS:-8}" --requeue \
        --open-mode=append --kill-on-invalid-dep=yes "$@" "$0" "--step=$step" "${arguments[@]}" | cut -d';' -f1
}

case $step in
submit)
    mkdir -p -- "$work/logs"
    logs=${work//%/%%}/logs
    fit=$(submit fit --output="$logs/fit-%j.log")
    index=$(submit index --output="$logs/index-%A-%a.log" --array="0-$((shards - 1))" --dependency="afterok:$fit")
    # A shard that failed may still hold the last run's pages, so only success lets the merge start.
    merge=$(submit merge --output="$logs/merge-%j.log" --dependency="afterok:$index")
    echo "fit $fit, index $index, merge $merge"
    ;;
fit)
    [[ -e $model ]] || run fit --method "${METHOD:-vlad}" -- "$model" "$@"
    ;;
index)
    shard=$SLURM_ARRAY_TASK_ID
    run index --model "$model" --shard "$shard/$shards" "${prune[@]}" -- "$work/shard-$shard-of-$shards" "$@"
    ;;
merge)
    folders=()
    for ((shard = 0; shard < shards; shard++)); do
        folders+=("$work/shard-$shard-of-$shards")
    done
    run merge "${prune[@]}" -- "$gallery" "${folders[@]}"
    ;;
*) usage ;;
esac
