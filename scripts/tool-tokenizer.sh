#!/usr/bin/env bash
# A small, lossless vocabulary for a tool router, in which tool names and JSON fragments are one id each.
set -euo pipefail

out=tool-tokenizer/tokenizer.json # the tokenizer; DIR/ for a folder that transformers loads
input=''                          # rows of prompt and tool_calls, in any form that hfstream reads; by default generated
rows=20000                        # how many rows to generate without --input
tools=''                          # the tool names, one a line; by default data/tool-names.txt beside this script
vocab_size=8000                   # entries
min_frequency=1                   # of a pair that is merged
lowercase=no                      # fold the case of all text
lock=''                           # the file that pins a Hub --input; by default datasets.lock beside the tokenizer
. "$(dirname "$0")/settings.sh"

pin "${lock:-$(dirname "$out")/datasets.lock}"

reserved=(--tokens-file "${tools:-$scripts/data/tool-names.txt}")
for name in pad unk bos eos tool_start tool_end param_start param_end user assistant system; do
  reserved+=(--special "<|$name|>")
done
for word in '{"tool"' '"params"' '"action"' '"retry"' '"fallback"' true false null \
  retry fallback timeout rate_limit unavailable max_retries backoff exponential alternative; do
  reserved+=(--token "$word")
done
train=(--vocab-size "$vocab_size" --min-frequency "$min_frequency" --unk '<|unk|>')
[ "$lowercase" = no ] || train+=(--normalize lowercase)

if [ -z "$input" ]; then
  input=$scratch/rows.jsonl
  synthgen routing -n "$rows" ${tools:+--tools "$tools"} -o "$input"
fi
hfstream "$input" --field prompt --field tool_calls --json-style python -o "$scratch/texts.jsonl"
bpetrain "$scratch/texts.jsonl" "${train[@]}" "${reserved[@]}" -o "$out"

hfstream -q "$scratch/texts.jsonl" -n 4 | tokenize -q -t "$out" --no-eos --pieces -o "$scratch/ids.jsonl"
cat "$scratch/ids.jsonl"
tokenize -q -t "$out" --no-eos --decode "$scratch/ids.jsonl"
bpetrain audit -t "$out" "${reserved[@]}" "$scratch/texts.jsonl"
