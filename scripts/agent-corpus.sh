#!/usr/bin/env bash
# Web text and conversations that teach tags, as whole rows of uint16 in train.bin.
# The tokenizer is the local file if it exists, else a copy of --hub-tokenizer, else trained here.
# shellcheck disable=SC2016,SC2034 # commands in single quotes read the settings
set -euo pipefail

out=data                      # the corpus folder
scale=1                       # multiplies the budgets; conversations number base x (1 + scale)
seq_len=1024                  # tokens in a row
seed=1234                     # of the conversations and the shuffle
tokenizer=''                  # a local tokenizer.json; by default OUT/tokenizer.json
hub_tokenizer=''              # such as coderofpears/clankerDiffusion-base:data/tokenizer.json
vocab_size=32768              # of a tokenizer that is trained here
tokenizer_docs=80000          # web documents to train it on, which the corpus leaves out
web=HuggingFaceFW/fineweb-edu # the web text
web_config=sample-10BT        # its config
wiki=wikimedia/wikipedia      # the encyclopedia
wiki_config=20231101.en       # its config
chats=glaiveai/glaive-function-calling-v2 # the Glaive conversations
glaive_rows=20000             # how many of them, at any scale
web_budget=900M               # the most tokens of web text
wikipedia_budget=300M         # of Wikipedia
tools_budget=250M             # of tool use and reasoning together
memory_budget=150M            # of memory
retrieval_budget=150M         # of retrieval
glaive_budget=250M            # of Glaive
tools_base=60000              # conversations of tool use
reasoning_base=30000          # of reasoning
memory_base=30000             # of memory
retrieval_base=40000          # of retrieval
wikipedia=yes                 # Wikipedia
memory=yes                    # the memory conversations
retrieval=yes                 # the retrieval conversations
glaive=yes                    # the Glaive conversations
loss=no                       # train on the assistant's own words, thoughts and calls, and not on the rest of a conversation
overlong=''                   # under --loss, what to do with a conversation longer than a row: drop, as by default, truncate or split
shuffle=no                    # interleave and shuffle the sources, in place of one after another
lock=''                       # the file that pins the datasets; by default OUT/datasets.lock
cache=''                      # a folder that keeps the encoded sources, so that a rerun resumes
force=no                      # replace a corpus that is already there
. "$(dirname "$0")/settings.sh"

factor=$(number "$scale") || misuse "--scale takes a number, such as 2, 0.5 or 10%"
counts tools_base reasoning_base memory_base retrieval_base seq_len
[ -z "$tokenizer" ] || [ -f "$tokenizer" ] || misuse "there is no file $tokenizer"
[ ! -e "$out/manifest.json" ] || [ "$force" = yes ] || misuse "$out holds a corpus; --force replaces it"
# The manifest keeps a plain decimal as it was typed.
[[ ! $scale =~ ^[0-9.]+$ ]] || factor=$scale
pin "${lock:-$out/datasets.lock}"

if [ -z "$tokenizer" ] && tokenizer=$out/tokenizer.json && [ ! -f "$tokenizer" ]; then
  mkdir -p "$out"
  if [ -n "$hub_tokenizer" ]; then
    bpetrain export -t "$hub_tokenizer" -o "$tokenizer"
  else
    hfstream "$web" -c "$web_config" --field text -n "$tokenizer_docs" |
      bpetrain --vocab-size "$vocab_size" --specials-file <(synthgen tags) -o "$tokenizer"
  fi
fi

mask=''
[ "$loss" = no ] || mask=' --loss'

# generate KIND BASE spells the command for that many conversations, scaled.
generate() {
  echo "synthgen $1$mask -q --seed \"\$seed\" -n $(awk -v base="$(number "$2")" -v scale="$factor" 'BEGIN { printf "%.0f", base * (1 + scale) }')"
}
tools=$(generate tools "$tools_base")
reasoning=$(generate reasoning "$reasoning_base")
memories=$(generate memory "$memory_base")
lookups=$(generate rag "$retrieval_base")

# add NAME BUDGET COMMAND
add() { sources+=(--budget "$1=$2" "$1=cmd:$3"); }
sources=()
add web "$web_budget" 'hfstream -q "$web" -c "$web_config" --field text --skip "$tokenizer_docs"'
[ "$wikipedia" = no ] || add wikipedia "$wikipedia_budget" 'hfstream -q "$wiki" -c "$wiki_config" --field text'
# These two share a budget, and keep their own names in the corpus.
add tools+reasoning "$tools_budget" "mixjsonl -q --sequential 'tools=cmd:$tools' 'reasoning=cmd:$reasoning'"
sources+=(--keep-source tools+reasoning --whole tools+reasoning)
[ "$memory" = no ] || add memory "$memory_budget" "$memories"
[ "$retrieval" = no ] || add retrieval "$retrieval_budget" "$lookups"
[ "$glaive" = no ] || add glaive "$glaive_budget" 'hfstream -q "$chats" -n "$glaive_rows" | synthgen convert --from glaive'"$mask"

rows=(--seq-len "$seq_len" ${overlong:+--overlong "$overlong"})
# Rows of one token mean no rows, and with masks no conversation would fit one.
[ "$loss" = no ] || [ "$(number "$seq_len")" != 1 ] || rows=()

if [ "$shuffle" = yes ]; then order=--shuffle; else order=--sequential; fi
mixjsonl --to stream ${cache:+--cache "$cache"} -t "$tokenizer" --eos "<eos>" \
  "$order" --seed "$seed" --scale "$scale" "${sources[@]}" |
  packbin -o "$out" --dtype uint16 ${rows[@]+"${rows[@]}"} --force="$(is "$force")" --meta scale="$factor" --meta lock=@"$TOKPIPE_LOCK"

cmp -s "$tokenizer" "$out/tokenizer.json" || bpetrain export -q -t "$tokenizer" -o "$out/tokenizer.json"
packbin verify "$out"
