# shellcheck shell=bash disable=SC2154
# Sourced by mega-corpus.sh, after settings.sh. It reads a table of sources, as an editor or a spreadsheet saved it.

# plain_lines FILE prints its lines in UTF-8, without the byte order mark, line ends and wide spaces of other systems.
plain_lines() {
  local decode=(cat)
  cat "$1" >"$scratch/saved" # It may be a pipe.
  [[ ! $(od -An -tx1 -N2 "$scratch/saved") =~ ff\ +fe|fe\ +ff ]] || decode=(iconv -f UTF-16 -t UTF-8)
  "${decode[@]}" "$scratch/saved" | LC_ALL=C sed $'s/\xef\xbb\xbf//; s/\r$//; s/\xc2\xa0/ /g' | LC_ALL=C tr '\r' '\n' | LC_ALL=C tr -d '\032'
}

# split_at SEPARATOR TEXT sets cells to the first five. A cell in quotes may hold the separator, and a space stands for any blanks.
split_at() {
  local separator=${1/ /[:blank:]} rest=$2 cell
  local quoted="^[[:blank:]]*\"([^\"]*)\"[[:blank:]]*[$separator]?(.*)" bare="^[[:blank:]]*([^$separator]*)[$separator]?(.*)"
  cells=()
  while [ ${#cells[@]} -lt 5 ]; do
    [[ $rest =~ $quoted ]] || [[ $rest =~ $bare ]]
    rest=${BASH_REMATCH[2]}
    read -r cell <<<"${BASH_REMATCH[1]}"
    cells+=("$cell")
  done
}

# split_row LINE sets cells, between tabs or blanks, or else between the commas or semicolons of a spreadsheet.
split_row() {
  local LC_ALL=C text=$1
  split_at $'\t' "$text"
  [ ! -e "${cells[3]}" ] || return 0 # A spreadsheet puts no quotes around a path with a space in it.
  split_at ' ' "$text"
  if ! is_count "${cells[1]}" && [[ ${cells[0]} != \#* && $text =~ ^[[:blank:]]*(\"[^\"]*\"|[^,\;[:blank:]]*)([,\;]) ]]; then
    split_at "${BASH_REMATCH[2]}" "$text"
  fi
}

# each_source FILE COMMAND runs COMMAND NAME BUDGET FIELD DATASET CONFIG for each row.
each_source() {
  local table=$1 row cells line=0 rows=0
  local header='^[^a-z]*name[^a-z]+budget[^a-z]+field[^a-z]+dataset([^a-z]+config.*|[^a-z]*)$'
  local columns='a line is NAME BUDGET FIELD DATASET [CONFIG], in this order, or starts with #'
  [ -r "$table" ] && [ ! -d "$table" ] || misuse "there is no file $table"
  plain_lines "$table" >"$scratch/table"
  while IFS='' read -r row || [ -n "$row" ]; do
    line=$((line + 1))
    row=${row%%[[:blank:]]#*}
    split_row "$row"
    [[ $row = *[![:blank:],\;\"]* && ${cells[0]} != \#* && ${cells[0]} != sep=* ]] || continue
    [[ ! $(LC_ALL=C tr '[:upper:]' '[:lower:]' <<<"$row") =~ $header ]] || continue
    [[ ${cells[0]} && ${cells[2]} && ${cells[3]} ]] || misuse "$table:$line: $columns"
    is_count "${cells[1]}" || misuse "$table:$line: '${cells[1]}' is no budget, such as 500000 or 1.5M; $columns"
    [[ ! ${cells[2]} =~ ^[0-9]{3}$ ]] || misuse "$table:$line: write the budget as one word, such as 500000 or 1.5M"
    [[ ! ${cells[1]} =~ ^[0-9]+\.000$ ]] || warn "$table:$line: the budget ${cells[1]} is ${cells[1]%.*} tokens; for thousands write ${cells[1]%.*}k"
    "$2" "${cells[@]}"
    rows=$((rows + 1))
  done <"$scratch/table"
  [ $rows -gt 0 ] || misuse "$table lists no sources"
}
