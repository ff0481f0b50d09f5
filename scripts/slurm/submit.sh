#!/usr/bin/env bash
# Submits the missing parts of a corpus.mk build as a job array, and a job that then merges and verifies them.
# Run it in the Makefile's folder, which the nodes must share. It prints the id of the last job.
#
# usage: submit.sh [-f MAKEFILE] [NAME=VALUE]... [-- SBATCH_OPTION...]
set -euo pipefail

make=(make --no-print-directory)
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in -h | --help) sed -n '2,5s/^# \{0,1\}//p' "$0" && exit ;; esac
  make+=("$1")
  shift
done
[ $# -eq 0 ] || shift

# Before any part starts, so that all read the same commits.
"${make[@]}" -s corpus-lock >&2
if "${make[@]}" -q corpus; then
  echo "submit.sh: the corpus is up to date" >&2
  exit
fi

job=$(cd "$(dirname "$0")" && pwd)/job.sh
missing=$("${make[@]}" -n corpus-parts | sed -n 's/.*export TOKPIPE_PART=\([0-9]*\)\/.*/\1/p' | paste -sd, -)
if [ -n "$missing" ]; then
  array=$(sbatch --parsable --job-name tokpipe-part --array "$missing" "$@" "$job" "${make[@]}")
  echo "submit.sh: job ${array%%;*} builds the parts $missing" >&2
  set -- "$@" --dependency "afterok:${array%%;*}" --kill-on-invalid-dep=yes
fi
sbatch --parsable --job-name tokpipe-merge "$@" "$job" "${make[@]}"
