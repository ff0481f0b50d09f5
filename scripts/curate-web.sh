#!/usr/bin/env bash
# Raw web pages, sifted by FineWeb's rules and rid of near-duplicates, in verified shards.
# The default rules are for English prose: they drop most code and most text in other languages.
# shellcheck disable=SC2016,SC2034 # commands in single quotes read the settings
set -euo pipefail

out=data/curated_web # the corpus folder
pages=''             # the pages' extracted text, as hfstream takes it: a dataset, folder, glob or file; by default allenai/c4's en.noclean
config=''            # the dataset's config
field=text           # the column of the text
rules=fineweb        # gopher, c4, fineweb or a YAML file, as siftjsonl takes them
lang_model=''        # a fastText model, such as lid.176.bin; without one, no language is looked for
lang=en              # the languages to keep, such as en,hi
benchmarks=''        # a JSONL file of benchmark items, or a folder of them; pages that hold an item are dropped
mask_pii=yes         # the masking of e-mail addresses and public IP addresses
near_dedup=yes       # the dropping of near-duplicates, which takes about 150 bytes of memory a page
rejects=''           # a folder for the dropped pages, with their reasons; it does not go with --cache
total=''             # tokens in all; by default all that the pages give
shard_tokens=100M    # tokens in a shard; nanogpt has only one
format=bin           # the trainer or its format, as packbin --format takes it
pack_flags=''        # more flags for packbin, such as '--val-fraction 0.1%'
tokenizer=gpt2       # as tokenize -t takes it
lock=''              # the file that pins the dataset; by default OUT/datasets.lock
cache=''             # a folder that keeps the sifted and encoded pages, so that a rerun resumes
force=no             # replace a corpus that is already there
. "$(dirname "$0")/settings.sh"

[ -z "$rejects" ] || [ -z "$cache" ] || misuse "--rejects does not go with --cache, since cached pages are not sifted again"
[ -n "$lang_model" ] || [ "$lang" = en ] || misuse "--lang needs --lang-model, a fastText model such as lid.176.bin"
[ -n "$pages" ] || pages=allenai/c4 config=${config:-en.noclean}
pin "${lock:-$out/datasets.lock}"

sift=(siftjsonl --rules "$rules" --mask-pii="$(is "$mask_pii")")
mix=(--to stream -t "$tokenizer" --special never ${total:+--total "$total"} --near-dedup="$(is "$near_dedup")" --stats "$scratch/mix.json")
[ -z "$lang_model" ] || sift+=(--model "lang=$lang_model" --lang "$lang")
if [ -d "$benchmarks" ]; then
  for file in "$benchmarks"/*.jsonl*; do sift+=(--decontaminate "$file"); done
elif [ -n "$benchmarks" ]; then
  sift+=(--decontaminate "$benchmarks")
fi
if [ -n "$rejects" ]; then
  mkdir -p "$rejects"
  sift+=(--rejects "$rejects/sifted.jsonl.zst")
  [ "$near_dedup" = no ] || mix+=(--rejects "$rejects/duplicates.jsonl.zst")
fi
if [ -n "$cache" ]; then
  sift+=(-q) # It would print a table for each chunk.
  mix+=(--cache "$cache")
fi

mixjsonl "${mix[@]}" 'web=cmd:hfstream -q "$pages" -c "$config" --field "$field" | '"$(printf '%q ' "${sift[@]}")" |
  pack_for_trainer -o "$out" --force="$(is "$force")" \
    --meta pages="$pages" --meta rules="$rules" --meta mix=@"$scratch/mix.json" --meta lock=@"$TOKPIPE_LOCK"

packbin verify "$out"
