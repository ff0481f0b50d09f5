#!/usr/bin/env bash
# A tokenizer for Hinglish, Hindi and English, with an audit.
# shellcheck disable=SC2016,SC2034 # commands in single quotes read the settings
set -euo pipefail

out=tokenizer/outputs/tokenizer.json # the tokenizer; DIR/ for a folder that transformers loads
folder=''                            # read *hinglish*.txt, *hindi*.txt and *english*.txt under it, or else every .txt
dataset=ViuAI/viu-mini-raw-pretrain  # the Hub dataset to read without --folder
lines=500000                         # how many to train on
hinglish_weight=35                   # the share of Hinglish lines
hindi_weight=30                      # of Hindi
english_weight=35                    # of English
mix=yes                              # the mixing: read Hindi, then Hinglish, then English
base=''                              # go on from this tokenizer, whose ids stay
split=''                             # the pattern; by default indic, or with --base the base's own
vocab_size=48000                     # entries; with --base they include its own, and +8k is that many more
min_frequency=2                      # of a pair that is merged
samples=''                           # JSONL to audit with, labelled in _source; by default data/indic-samples.jsonl beside this script
push=''                              # after a good audit, upload to this Hub repo as tokenizer/tokenizer.json, or a folder to its top
repo_type=model                      # model or dataset
lock=''                              # the file that pins the dataset; by default datasets.lock beside the tokenizer
. "$(dirname "$0")/settings.sh"

percentages hinglish_weight hindi_weight english_weight
pin "${lock:-$(dirname "$out")/datasets.lock}"
specials=(--specials-file "$scripts/data/indic-specials.txt")
train=(--split "${split:-indic}" --normalize nfc --unk '<unk>')
if [ -n "$base" ]; then
  # The base has its own delimiters, and a second EOS would leave tokenize to guess.
  grep -vxE '<(pad|bos|eos|unk|mask)>' "${specials[1]}" >"$scratch/specials.txt"
  specials=(--specials-file "$scratch/specials.txt")
  train=(--base "$base" ${split:+--split "$split"})
fi

# add NAME WEIGHT PATTERN... adds a language. Having no files is a warning, and any other fault an error.
add() {
  local name=$1 weight=:$2 pattern files=
  for pattern in "${@:3}"; do
    if hfstream "$from" --data-files "$pattern" --info >/dev/null 2>"$scratch/log"; then
      files+=" --data-files '$pattern'"
    elif ! grep -q 'no file matches' "$scratch/log"; then
      cat "$scratch/log" >&2 && exit 1
    fi
  done
  [ "$mix" = yes ] || weight=
  if [ -z "$files" ]; then
    warn "$from has no files of $name"
  else
    sources+=("$name$weight=cmd:hfstream -q \"\$from\" $files --field text --strip --min-chars $min_chars")
  fi
}

export from=${folder:-$dataset}
sources=()
if [ -n "$folder" ]; then
  [ -d "$folder" ] || misuse "there is no folder $folder"
  min_chars=1 policy=(--on-dry repeat --max-epochs 0 --total "$lines")
  add hindi "$hindi_weight" '**/*hindi*.txt'
  add hinglish "$hinglish_weight" '**/*hinglish*.txt'
  add english "$english_weight" '**/*english*.txt'
  [ ${#sources[@]} -gt 0 ] || { mix=no && add text 1 '**/*.txt'; }
else
  min_chars=15 policy=(--on-dry drain)
  add hindi "$hindi_weight" 'hindi/**/*.parquet' 'hindi_fixed/**/*.parquet'
  add hinglish "$hinglish_weight" 'hinglish/**/*.parquet' 'hinglish/**/*.jsonl'
  add english "$english_weight" 'distilled/**/*.parquet' 'english_fixed/**/*.parquet'
fi
[ ${#sources[@]} -gt 0 ] || misuse "$from has nothing to train on"
[ "$mix" = yes ] || policy=(--sequential)

mixjsonl --by docs "${policy[@]}" "${sources[@]}" |
  bpetrain --max-docs "$lines" --vocab-size "$vocab_size" --min-frequency "$min_frequency" \
    "${train[@]}" "${specials[@]}" -o "$out"

bpetrain audit -t "$out" "${specials[@]}" "${samples:-$scripts/data/indic-samples.jsonl}" \
  --target hinglish=1.5 --target hindi=1.8 --target english=1.3 --tolerance 0.3

place=tokenizer/tokenizer.json
[ ! -d "$out" ] || place=.
[ -z "$push" ] || bpetrain push "$push" "$out" --path "$place" --repo-type "$repo_type" --create
