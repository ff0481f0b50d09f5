#!/usr/bin/env bash
# Web text, textbooks and Python code, mixed by tokens, in verified shards.
# shellcheck disable=SC2016,SC2034 # commands in single quotes read the settings
set -euo pipefail

out=data/smollm_mix                 # the corpus folder
total=15B                           # tokens in all; a source that runs dry starts again
shard_tokens=100M                   # tokens in a shard; nanogpt has only one
format=bin                          # the trainer or its format, as packbin --format takes it
pack_flags=''                       # more flags for packbin, such as '--val-fraction 0.1%'
tokenizer=gpt2                      # as tokenize -t takes it
dataset=HuggingFaceTB/smollm-corpus # where the web text and the textbooks are
web_config=fineweb-edu-dedup        # its config of web text
books_config=cosmopedia-v2          # its config of textbooks
code=Avelina/python-edu-cleaned     # the code; the dataset's own python-edu has no text
web_weight=75                       # the share of web text
books_weight=15                     # the share of textbooks
code_weight=10                      # the share of code
lock=''                             # the file that pins the datasets; by default OUT/datasets.lock
cache=''                            # a folder that keeps the encoded sources, so that a rerun resumes
force=no                            # replace a corpus that is already there
. "$(dirname "$0")/settings.sh"

percentages web_weight books_weight code_weight
pin "${lock:-$out/datasets.lock}"

mixjsonl --to stream ${cache:+--cache "$cache"} -t "$tokenizer" --special never \
  --total "$total" --on-dry repeat --max-epochs 0 --stats "$scratch/mix.json" \
  "$web_config:$web_weight"='cmd:hfstream -q "$dataset" -c "$web_config" --field text' \
  "$books_config:$books_weight"='cmd:hfstream -q "$dataset" -c "$books_config" --field text' \
  "python-edu:$code_weight"='cmd:hfstream -q "$code" --field text' |
  pack_for_trainer -o "$out" --force="$(is "$force")" \
    --meta dataset="$dataset" --meta weights="$web_weight/$books_weight/$code_weight" \
    --meta mix=@"$scratch/mix.json" --meta lock=@"$TOKPIPE_LOCK"

packbin verify "$out"
