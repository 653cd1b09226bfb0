#!/bin/bash
# Run `cwsflow up` with this script's arguments. A Ray driver needs a local node, so also start one
# that has no CPUs or GPUs. If either process exits, the container exits, and it rejoins the cluster
# when it is restarted.
: "${RAY_ADDRESS:?set it to the host:port of the Ray head}"

stop_jobs() {
    trap '' TERM INT
    # Stop the Ray node last, so that flows can still cancel their Ray tasks.
    for job in %cwsflow %ray; do
        kill "$job" 2>/dev/null
        wait "$job" 2>/dev/null
    done
    exit "$1"
}
trap 'stop_jobs 0' TERM INT

ray start --block --address="$RAY_ADDRESS" --num-cpus=0 --num-gpus=0 \
    --object-store-memory=1000000000 &
cwsflow up "$@" &
wait -n
stop_jobs 1
