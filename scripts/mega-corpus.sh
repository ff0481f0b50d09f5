#!/usr/bin/env bash
# Many small sources, one after another, as one int32 tensor that torch.load opens.
# The licence of tatsu-lab/alpaca is non-commercial.
set -euo pipefail

out=data/mega_corpus.pt # the tensor; its manifest is in the folder of the same name without .pt
sources=''              # a table of sources; by default data/mega-sources.txt beside this script
scale=1                 # multiplies the budgets
tokenizer=gpt2          # as tokenize -t takes it
min_chars=15            # shorter texts are dropped
tokens_per_second=19    # the trainer's speed, for the report
carry_on=no             # go on without a source that fails; the manifest's meta.mix.failed names it
lock=''                 # the file that pins the datasets; by default datasets.lock beside the manifest
cache=''                # a folder that keeps the encoded sources, so that a rerun resumes
force=no                # replace a corpus that is already there
. "$(dirname "$0")/settings.sh"

[[ $out = *?.pt ]] || misuse "--out must end in .pt"
[ ! -e "$out" ] || [ "$force" = yes ] || misuse "$out exists; --force replaces it"
counts min_chars
number "$tokens_per_second" >/dev/null || misuse "--tokens-per-second takes a number, such as 19 or 50k"
table=${sources:-$scripts/data/mega-sources.txt}
[ -r "$table" ] || misuse "there is no file $table"
folder=${out%.pt}
pin "${lock:-$folder/datasets.lock}"

# read_table FILE prints its lines in UTF-8, without the byte order mark, line ends and wide spaces of other systems.
read_table() {
  local decode=(cat)
  cat "$1" >"$scratch/saved" # It may be a pipe.
  [[ ! $(od -An -tx1 -N2 "$scratch/saved") =~ ff\ +fe|fe\ +ff ]] || decode=(iconv -f UTF-16 -t UTF-8)
  "${decode[@]}" "$scratch/saved" | LC_ALL=C sed $'s/\xef\xbb\xbf//; s/\r$//; s/\xc2\xa0/ /g' | LC_ALL=C tr '\r' '\n' | LC_ALL=C tr -d '\032'
}

# split_row LINE sets the five columns. A spreadsheet saves them with commas, semicolons or tabs, and perhaps in quotes.
split_row() {
  local text=${1%%[[:blank:]]#*} cell value
  read -r name budget field dataset config <<<"$text"
  if ! is_count "${budget//\"/}" && [[ $name =~ [,\;] ]]; then
    IFS=${BASH_REMATCH[0]} read -r name budget field dataset config _ <<<"$text"
  fi
  for cell in name budget field dataset config; do
    read -r value <<<"${!cell}"
    value=${value#\"}
    printf -v "$cell" %s "${value%\"}"
  done
}

read_table "$table" >"$scratch/table"
mix=(--to stream ${cache:+--cache "$cache"} -t "$tokenizer" --sequential --scale "$scale" --stats "$scratch/mix.json")
header='^[^a-z]*name[^a-z]+budget[^a-z]+field[^a-z]+dataset([^a-z]+config.*|[^a-z]*)$'
columns='a line is NAME BUDGET FIELD DATASET [CONFIG], in this order, or starts with #'
line=0
rows=0
while IFS='' read -r row || [ -n "$row" ]; do
  line=$((line + 1))
  split_row "$row"
  [[ $name && $name != \#* && $name != sep=* ]] || continue
  [[ ! $(LC_ALL=C tr '[:upper:]' '[:lower:]' <<<"$row") =~ $header ]] || continue
  [ -n "$dataset" ] || misuse "$table:$line: $columns"
  is_count "$budget" || misuse "$table:$line: '$budget' is no budget, such as 500000 or 1.5M; $columns"
  rows=$((rows + 1))
  read_it=$(printf '%q ' hfstream -q "$dataset" -c "$config" --field "$field" --min-chars "$min_chars")
  mix+=(--budget "$name=$budget" "$name=cmd:$read_it")
  [ "$carry_on" = no ] || mix+=(--optional "$name")
done <"$scratch/table"
[ $rows -gt 0 ] || misuse "$table lists no sources"

mixjsonl "${mix[@]}" |
  packbin -o "$folder" --format pt --force="$(is "$force")" --meta mix=@"$scratch/mix.json" --meta lock=@"$TOKPIPE_LOCK"

packbin verify "$folder"
ln -f "$folder/train.pt" "$out"
packbin info "$folder" --tokens-per-second "$tokens_per_second"
