#!/usr/bin/env bash
# Prints the licence notices of all that the tools link, as built for $GOOS and $GOARCH.
# It fails if a module has no licence, so that an archive never goes out without one.
#
# usage: scripts/dev/notices.sh
set -euo pipefail
export LC_ALL=C
shopt -s nullglob nocaseglob

fail() {
  echo "notices.sh: $*" >&2
  exit 1
}

# Homebrew keeps Go's licence one folder above the rest.
goroot=$(go env GOROOT)
[ -f "$goroot/LICENSE" ] || goroot=${goroot%/*}
[ -f "$goroot/LICENSE" ] || fail "$(go env GOROOT) has no LICENSE; build the archives with an official release of Go"

# linked prints a line for each package of others: its module, that module's folder, and its own folder.
linked() {
  local standard
  standard="Go standard library $(go env GOVERSION)|$goroot"
  go list -deps -f "{{if .Standard}}$standard|{{.Dir}}{{else if not .Module.Main}}{{with .Module}}{{.Path}} {{.Version}}|{{.Dir}}{{end}}|{{.Dir}}{{end}}" ./cmd/...
}

# notices_above MODULE TOP FOLDER prints the notices from FOLDER up to TOP, since a part of a module may have its own.
notices_above() {
  local folder=$3 file
  while [[ $folder/ = "$2"/* ]]; do
    for file in "$folder"/{licen[cs]e,notice,copying,copyright,patents,authors}*; do
      [[ ! -f $file || $file = *.go ]] || echo "$1|${file#"$2"/}|$file"
    done
    folder=${folder%/*}
  done
}

packages=$(linked)
notices=$(while IFS='|' read -r module top folder; do notices_above "$module" "$top" "$folder"; done <<<"$packages" | sort -u)

while read -r module; do
  grep -F "$module|" <<<"$notices" | cut -d'|' -f2 | grep -iE '^(licen[cs]e|copying)' >/dev/null || fail "$module has no licence file"
done < <(cut -d'|' -f1 <<<"$packages" | sort -u)

cat <<'END'
The tokpipe programs contain the software of others, whose notices follow.
These notices cover only that software, and grant no licence to tokpipe itself.

The programs' tables of character classes and normal forms describe the Unicode Standard.
Unicode, Inc. publishes its character data under the terms at https://www.unicode.org/license.txt.
END
while IFS='|' read -r module name file; do
  printf '\n======== %s: %s ========\n\n' "$module" "$name"
  cat "$file"
done <<<"$notices"
