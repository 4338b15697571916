#!/usr/bin/env bash
# Start a Dask scheduler, or this machine's workers, for fastlink. Each runs until it is stopped.
#
#   scripts/cluster.sh scheduler HOST [options of `dask scheduler`]
#   scripts/cluster.sh workers ADDRESS [options of `dask worker`]
#
# Whoever can reach a scheduler can run code as its user. Beyond one machine, pass Dask's --tls-* options.
set -euo pipefail

case "${1:-} ${2:+given}" in
"scheduler given")
    exec dask scheduler --host "$2" --no-dashboard --dashboard-address 127.0.0.1:0 "${@:3}"
    ;;
"workers given")
    # Compiled once here, or every worker would compile the same kernels at the same time.
    "$(dirname "$0")/compile.sh"
    # Dask has its workers hand freed memory back at once, which makes a job half as long again.
    export MALLOC_TRIM_THRESHOLD_=134217728 MALLOC_MMAP_THRESHOLD_=33554432
    exec dask worker "$2" --nworkers "$(getconf _NPROCESSORS_ONLN)" --nthreads 1 \
        --no-dashboard --dashboard-address 127.0.0.1:0 "${@:3}"
    ;;
*)
    sed -n '2,7s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
