# shellcheck shell=bash
# Sourced by each recipe, after its settings: the lines "name=value # meaning".
# It turns each into the flag --name VALUE, or for yes and no into --name and
# --no-name, and exports them, so that a cmd: source can quote them as "$name".

scripts=$(cd "$(dirname "$0")" && pwd)
for BIN in "$scripts/../../bin" "$scripts/../bin"; do # of an installation, and of a checkout
  [ ! -x "$BIN/packbin" ] || PATH=$BIN:$PATH
done
unset TOKPIPE_PART

warn() { echo "${0##*/}: warning: $*" >&2; }

misuse() {
  echo "${0##*/}: $* (see --help)" >&2
  exit 2
}

settings=$(sed -n '/^\. .*settings\.sh/q; /^[a-z_]*=.* # /p' "$0")

print_help() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck'
  printf '\nusage: %s [--SETTING VALUE]...    (the values below are the defaults)\n\n' "${0##*/}"
  sed -n 's/^\([a-z_]*\)=\(.*[^ ]\)  *# \(.*\)/\1 \2 # \3/p' <<<"$settings" | while read -r name rest; do
    case ${rest%% *} in
    yes) printf '  --no-%s\n      leave out %s\n' "${name//_/-}" "${rest#*# }" ;;
    no) printf '  --%s\n      %s\n' "${name//_/-}" "${rest#*# }" ;;
    *) printf '  --%s %s\n      %s\n' "${name//_/-}" "${rest%% # *}" "${rest#*# }" ;;
    esac
  done
}

# suggest FLAG prints "; did you mean X?" if FLAG is a slip for a setting: a third of its letters wrong, or a part of one.
suggest() {
  print_help | typed=$1 awk '
    function letters(word) { word = tolower(word); gsub(/[-_]/, "", word); return word }
    function min(a, b) { return a < b ? a : b }
    function edits(a, b,    i, j, cost) {
      for (i = 0; i <= length(a); i++) for (j = 0; j <= length(b); j++) {
        if (i == 0 || j == 0) { cost[i, j] = i + j; continue }
        cost[i, j] = min(min(cost[i - 1, j], cost[i, j - 1]) + 1, cost[i - 1, j - 1] + (substr(a, i, 1) != substr(b, j, 1)))
        if (i > 1 && j > 1 && substr(a, i - 1, 2) == substr(b, j, 1) substr(b, j - 1, 1)) cost[i, j] = min(cost[i, j], cost[i - 2, j - 2] + 1)
      }
      return cost[length(a), length(b)]
    }
    BEGIN { typed = letters(substr(ENVIRON["typed"], 1, 60)); least = int(length(typed) / 3) + 1 }
    /^  --/ {
      n = edits(typed, letters($1))
      if (n < least) { least = n; nearest = $1 }
      if (!whole && length(typed) > 2 && index(letters($1), typed)) whole = $1
    }
    END { if (nearest whole != "") print "; did you mean " (nearest ? nearest : whole) "?" }'
}

given=' ' # the settings that the command line names
while [ $# -gt 0 ]; do
  flag=${1%%=*}
  name=${flag#--} && name=${name//-/_}
  if [ "$flag" = -h ] || [ "$flag" = --help ]; then
    (print_help) 2>/dev/null || true # A reader such as head may leave early, and its signal then ends only the subshell.
    exit 0
  fi
  [[ $flag = -?* ]] || misuse "unexpected argument $1"
  [[ $flag =~ ^--[a-z-]+$ ]] || misuse "unknown setting $flag$(suggest "$flag")"
  if grep -Eq "^${name#no_}=(yes|no) " <<<"$settings"; then
    [ "$flag" = "$1" ] || misuse "$flag takes no value"
    if [ "$name" = "${name#no_}" ]; then value=yes; else value=no name=${name#no_}; fi
  elif ! grep -q "^$name=" <<<"$settings"; then
    misuse "unknown setting $flag$(suggest "$flag")"
  elif [ "$flag" != "$1" ]; then
    value=${1#*=}
  else
    shift
    [ $# -gt 0 ] || misuse "$flag needs a value"
    value=$1
  fi
  printf -v "$name" %s "$value"
  given+="$name "
  shift
done
# shellcheck disable=SC2046
export $(cut -d= -f1 <<<"$settings")

# pin FILE has every hfstream of the recipe record its dataset's commit there, and read that commit ever after.
pin() {
  mkdir -p "$(dirname "$1")"
  export TOKPIPE_LOCK=$1
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# pack_for_trainer FLAG... is packbin under the settings format, shard_tokens and pack_flags.
# shellcheck disable=SC2154
pack_for_trainer() {
  local size=$shard_tokens
  [ "$format" != nanogpt ] || [[ $given = *" shard_tokens "* ]] || size=0
  eval "set -- \"\$@\" $pack_flags" # As in PACK_FLAGS of corpus.mk, quotes count.
  packbin --format "$format" --shard-tokens "$size" "$@"
}

# is yes|no spells a setting as the value of a tool's switch.
is() { if [ "$1" = yes ]; then echo true; else echo false; fi; }

# number TEXT prints 50k, 15_000, 1.5e6, 10% or 1/4 as a plain decimal, for the shell's own sums. It fails on anything else.
number() {
  text=$1 LC_ALL=C awk '
    function value(text,    unit) {
      if (text !~ /^([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)? ?[kmbgt%]?$/) exit 1
      gsub(/_/, "", text)
      unit = substr(text, length(text))
      return unit == "%" ? text / 100 : text * (unit == "k" ? 1e3 : unit == "m" ? 1e6 : unit ~ /[bg]/ ? 1e9 : unit == "t" ? 1e12 : 1)
    }
    BEGIN {
      n = split(tolower(ENVIRON["text"]), halves, "/")
      if (n < 1 || n > 2 || (n == 2 && value(halves[2]) == 0)) exit 1
      printf "%.15g\n", value(halves[1]) / (n == 2 ? value(halves[2]) : 1)
    }'
}

# is_count TEXT is true of a whole number, in any spelling that the tools take.
is_count() { [[ $1 != *[%/]* && $(number "$1") =~ ^[0-9]+$|e\+ ]]; }

# counts SETTING... refuses those that are no counts, where otherwise each source would complain, or one late in the run.
counts() {
  local name
  for name; do
    is_count "${!name}" || misuse "--${name//_/-} takes a count, such as 1000 or 50k, not '${!name}'"
  done
}

# percentages SETTING... is for weights whose defaults add up to 100. Beside a 20%, a default of 75 has to be 75% too.
percentages() {
  local name values=''
  for name; do values+=${!name}; done
  [[ $values = *%* ]] || return 0
  for name; do
    [[ $given = *" $name "* ]] || printf -v "$name" '%s%%' "${!name}"
  done
}
