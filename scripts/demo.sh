#!/usr/bin/env bash
# The whole toolkit with no network, on text that comes with Go: its own source code.
set -euo pipefail

out=demo  # the corpus folder
total=5M  # tokens
. "$(dirname "$0")/settings.sh"

mkdir -p "$out"
export TOKPIPE_TOKENIZER=$out/tokenizer.json
hfstream "$(go env GOROOT)/src/"{go/{ast,types},net,runtime,encoding,os}'/**/*.go' --format text --sample-by document --skip-bad -o "$scratch/go.jsonl"

synthgen tools -q -n 2000 | bpetrain "$scratch/go.jsonl" - --vocab-size 16k --specials-file <(synthgen tags) -o "$TOKPIPE_TOKENIZER"

mixjsonl -t "$TOKPIPE_TOKENIZER" --to stream --total "$total" --on-dry repeat --shuffle \
  go:80="$scratch/go.jsonl" 'tools:15=cmd:synthgen tools' 'memory:5=cmd:synthgen memory' |
  packbin -o "$out" --force --format nanogpt --val-fraction 1%

packbin verify "$out"
packbin info "$out"
packbin cat -q "$out" --doc 0 | tokenize -q --decode | cut -c 1-1500
