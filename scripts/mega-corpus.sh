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
. "$(dirname "$0")/data/mega-sources.sh"

[[ $out = *?.pt ]] || misuse "--out must end in .pt"
[ ! -e "$out" ] || [ "$force" = yes ] || misuse "$out exists; --force replaces it"
counts min_chars
number "$tokens_per_second" >/dev/null || misuse "--tokens-per-second takes a number, such as 19 or 50k"

mix=(--to stream ${cache:+--cache "$cache"} -t "$tokenizer" --sequential --scale "$scale" --stats "$scratch/mix.json")
add_source() {
  local name=$1 budget=$2 field=$3 dataset=$4 config=$5 read_it
  read_it=$(printf '%q ' hfstream -q "$dataset" -c "$config" --field "$field" --min-chars "$min_chars")
  mix+=(--budget "$name=$budget" "$name=cmd:$read_it")
  [ "$carry_on" = no ] || mix+=(--optional "$name")
}
each_source "${sources:-$scripts/data/mega-sources.txt}" add_source

folder=${out%.pt}
pin "${lock:-$folder/datasets.lock}"

mixjsonl "${mix[@]}" |
  packbin -o "$folder" --format pt --force="$(is "$force")" --meta mix=@"$scratch/mix.json" --meta lock=@"$TOKPIPE_LOCK"

packbin verify "$folder"
ln -f "$folder/train.pt" "$out"
packbin info "$folder" --tokens-per-second "$tokens_per_second"
