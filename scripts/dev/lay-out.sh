#!/usr/bin/env bash
# Lays out an installation under DIR: the tools that are in BIN, and their manuals, completions and scripts.
# bin/ must hold the tools built for this machine, since they write their own man pages.
#
# usage: scripts/dev/lay-out.sh BIN DIR
set -euo pipefail
from=$1 to=$2 share=$2/share

mkdir -p "$to/bin" "$share"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/tokpipe,tokpipe/{data,make,slurm}}
for tool in hfstream synthgen siftjsonl bpetrain tokenize mixjsonl packbin; do
  install -m 755 "$from/$tool" "$to/bin/"
  "bin/$tool" --generate man >"$share/man/man1/$tool.1"
  "bin/$tool" --generate bash >"$share/bash-completion/completions/$tool"
  "bin/$tool" --generate zsh >"$share/zsh/site-functions/_$tool"
  "bin/$tool" --generate fish >"$share/fish/vendor_completions.d/$tool.fish"
done
install -m 755 scripts/*.sh "$share/tokpipe/"
install -m 755 scripts/make/*.sh "$share/tokpipe/make/"
install -m 755 scripts/slurm/*.sh "$share/tokpipe/slurm/"
install -m 644 scripts/settings.sh scripts/corpus.mk scripts/tiny_model.py "$share/tokpipe/"
install -m 644 scripts/data/* "$share/tokpipe/data/"
install -m 644 docs/* "$share/doc/tokpipe/"
