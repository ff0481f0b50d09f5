#!/usr/bin/env bash
# Runs the Python that has the trainers' own loaders, and makes it on first use (about a minute, 1.1 GB).
# It is apart from env.sh's because torch comes from conda-forge, whose CPU build needs no CUDA libraries.
#
# usage: scripts/dev/loaders.sh [PYTHON_ARG...]
set -euo pipefail
prefix=${TOKPIPE_DEV:-${XDG_CACHE_HOME:-$HOME/.cache}/tokpipe-dev}/loaders
conda=(python=3.11 'pytorch=2.10.0=cpu_generic*' numpy=2.4.6 pip)
loaders=(megatron-core==0.16.1 datatrove==0.10.1) # without their dependencies, but for the few that they import:
imports=(loguru==0.8.0 huggingface_hub==1.33.0)

pins="${conda[*]} ${loaders[*]} ${imports[*]}"
if [ "$(cat "$prefix/pins" 2>/dev/null)" != "$pins" ]; then
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "${conda[@]}" >&2
  install=("$prefix/bin/pip" install -q --no-compile --root-user-action=ignore)
  "${install[@]}" "${imports[@]}" >&2
  "${install[@]}" --no-deps "${loaders[@]}" >&2
  echo "$pins" >"$prefix/pins"
fi
exec "$prefix/bin/python" "$@"
