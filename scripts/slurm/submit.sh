#!/usr/bin/env bash
# Submits the unfinished parts of a corpus.mk build as job arrays, and a job that then mixes, packs and verifies.
# Run it in the Makefile's folder, which the nodes must share. It prints the id of the last job.
#
# usage: submit.sh [--throttle N] [-f MAKEFILE] [NAME=VALUE]... [-- SBATCH_OPTION...]
#
#   --throttle N    run at most N parts at once, as does --array=%N among the sbatch options
set -euo pipefail

say() { echo "submit.sh: $*" >&2; }

misuse() {
  say "$* (see --help)"
  exit 2
}

throttle=''
set_throttle() {
  [[ $1 =~ ^[1-9][0-9]*k?$ ]] || misuse "a throttle is a number above zero, not '$1'"
  throttle=${1/%k/000}
}

# An --array that reached sbatch would replace our indices, and make an array of the last job too.
take_array() {
  [[ $1 != *%* ]] || set_throttle "${1#*%}"
  [ -z "${1%%\%*}" ] || say "warning: the indices of --array $1 are ignored; PARTS and what is unfinished decide them"
}
take_array "${SBATCH_ARRAY_INX-}"
unset SBATCH_ARRAY_INX SLURM_ARRAY_TASK_ID

make=(make --no-print-directory)
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in
  -h | --help)
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
    exit
    ;;
  --throttle) set_throttle "${2-}" && shift ;;
  --throttle=*) set_throttle "${1#*=}" ;;
  *) make+=("$1") ;;
  esac
  shift
done
[ $# -eq 0 ] || shift

options=(--parsable)
while [ $# -gt 0 ]; do
  case $1 in
  -a | --arr | --arra | --array)
    [ $# -gt 1 ] || misuse "$1 needs a value"
    take_array "$2"
    shift
    ;;
  --arr=* | --arra=* | --array=*) take_array "${1#*=}" ;;
  -a*) take_array "${1#-a}" ;;
  *) options+=("$1") ;;
  esac
  shift
done

# array_size prints how many tasks an array may have. The cap keeps the longest list of indices within a command line.
array_size() {
  { scontrol show config 2>/dev/null || true; } | awk '
    $1 == "MaxArraySize" { size = $3 + 0 }
    match($0, /max_array_tasks=[0-9]+/) { tasks = substr($0, RSTART + 16, RLENGTH - 16) + 0 }
    BEGIN { size = 1001; tasks = 10000 }
    END { if (tasks < size) size = tasks; print (size < 10000 ? size : 10000) }'
}

# arrays SIZE reads part numbers in order. For each array it prints the part of task 0, and indices such as 0-3,7.
arrays() {
  awk -v size="$1" '
    function end_range() { list = list (list == "" ? "" : ",") (from - first) (to > from ? "-" (to - first) : "") }
    function end_array() { end_range(); print first, list; list = "" }
    NR > 1 && $1 >= first + size { end_array() }
    NR == 1 || $1 >= first + size { first = $1 - $1 % size; from = to = $1; next }
    $1 > to + 1 { end_range(); from = $1 }
    { to = $1 }
    END { if (NR) end_array() }'
}

# Before any part starts, so that all read the same commits.
"${make[@]}" -s corpus-lock >&2
if "${make[@]}" -q corpus; then
  say "the corpus is up to date"
  exit
fi

size=$(array_size)
[ "$size" -gt 0 ] || { say "this cluster allows no job arrays; run make in one job instead" && exit 1; }
unfinished=$("${make[@]}" -n corpus-parts | sed -n "s|.*/steps\.sh' fill .* \([0-9]*\)/[0-9]*\$|\1|p" | sort -n | arrays "$size")

# If sbatch refuses a job, those before it would run with no mix to follow, and beside those of the next try.
ids=()
trap '[ ${#ids[@]} -eq 0 ] || { say "cancelling the jobs that were submitted"; scancel "${ids[@]}"; }' EXIT

job=$(cd "$(dirname "$0")" && pwd)/job.sh
all=afterok previous=''
while read -r first indices; do
  [ -n "$indices" ] || continue
  # Slurm throttles each array by itself, so throttled arrays take turns.
  id=$(sbatch --job-name tokpipe-part "${options[@]}" --array "$indices${throttle:+%$throttle}" \
    ${previous:+--dependency "afterany:$previous"} "$job" --first "$first" "${make[@]}" </dev/null)
  id=${id%%;*}
  ids+=("$id")
  all+=:$id
  [ -z "$throttle" ] || previous=$id
  if [ "$first" = 0 ]; then say "job $id builds the parts $indices"; else say "job $id builds the parts $first + $indices"; fi
done <<<"$unfinished"

[ ${#ids[@]} -eq 0 ] || options+=(--dependency "$all" --kill-on-invalid-dep=yes)
sbatch --job-name tokpipe-merge "${options[@]}" "$job" "${make[@]}"
trap - EXIT
