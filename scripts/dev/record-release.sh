#!/usr/bin/env bash
# Builds COMMIT, and records its API, flags, sample outputs and stored files in
# internal/releasetest/testdata/releases, under its tag or else its short hash.
#
# usage: scripts/dev/record-release.sh COMMIT
set -euo pipefail
cd "$(dirname "$0")/../.."
commit=${1:?usage: scripts/dev/record-release.sh COMMIT}
name=$(git describe --tags --exact-match "$commit" 2>/dev/null || git rev-parse --short "$commit^{commit}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/$name"
git archive "$commit" | tar -x -C "$scratch/$name"
make -C "$scratch/$name" build
go test -count=1 ./internal/releasetest -run '^TestRecord$' -record "$scratch/$name"
