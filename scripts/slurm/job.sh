#!/usr/bin/env bash
# What submit.sh has Slurm run: one part as a task of the array, or else the merge. The arguments are the make command.
set -euo pipefail
if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
  exec "$@" "corpus-part-$SLURM_ARRAY_TASK_ID"
fi
exec "$@" corpus
