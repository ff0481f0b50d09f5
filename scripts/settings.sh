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

while [ $# -gt 0 ]; do
  flag=${1%%=*}
  name=${flag#--} && name=${name//-/_}
  if [ "$flag" = -h ] || [ "$flag" = --help ]; then
    (print_help) 2>/dev/null || true # A reader such as head may leave early, and its signal then ends only the subshell.
    exit 0
  fi
  [[ $flag =~ ^--[a-z-]+$ ]] || misuse "unexpected argument $1"
  if grep -Eq "^${name#no_}=(yes|no) " <<<"$settings"; then
    [ "$flag" = "$1" ] || misuse "$flag takes no value"
    if [ "$name" = "${name#no_}" ]; then value=yes; else value=no name=${name#no_}; fi
  elif ! grep -q "^$name=" <<<"$settings"; then
    misuse "unknown setting $flag"
  elif [ "$flag" != "$1" ]; then
    value=${1#*=}
  else
    shift
    [ $# -gt 0 ] || misuse "$flag needs a value"
    value=$1
  fi
  printf -v "$name" %s "$value"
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

# is yes|no spells a setting as the value of a tool's switch.
is() { if [ "$1" = yes ]; then echo true; else echo false; fi; }
