#!/usr/bin/env bash
# Run a job file from cron or a batch queue. After a fault it starts again, and so resumes.
#
#   scripts/scheduled_job.sh JOB.toml OUT [options of `fastlink link`]
set -uo pipefail

if (($# < 2)); then
    sed -n '2,4s/^# \?//p' "$0" >&2
    exit 2
fi
umask 077

child=
trap '[ -z "$child" ] || { kill "$child"; wait "$child"; }; exit 1' INT TERM

for attempt in 1 2 3; do
    fastlink link --config "$1" --out "$2" --quiet --json "${@:3}" &
    child=$!
    wait "$child"
    status=$?
    # Status 2 says that the input or the call is wrong, which another attempt would not mend.
    ((status == 0 || status == 2)) && break
    echo "attempt $attempt ended with status $status" >&2
done
exit "$status"
