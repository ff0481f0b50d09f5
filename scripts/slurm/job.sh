#!/usr/bin/env bash
# What submit.sh has Slurm run: one part as a task of an array, or else the mix.
#
# usage: job.sh [--first PART] MAKE_COMMAND...    PART is the part of task 0, by default 0.
set -euo pipefail
first=0
if [ "$1" = --first ]; then
  first=$2
  shift 2
fi
# With -j1 the step takes the whole allocation, whatever -j the command holds.
if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
  exec "$@" -j1 "corpus-part-$((first + SLURM_ARRAY_TASK_ID))"
fi
exec "$@" -j1 corpus
