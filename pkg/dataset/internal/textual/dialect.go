package textual

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/human"
)

// None is the value of a flag that turns its feature off.
const None = "none"

// Dialect is what the flags or a card say of a table. What they leave open is found from the file.
type Dialect struct {
	// Separator is None for a table of one column.
	Separator string
	// Quote is None or one character. Once it is named, no other reading of a quote is considered.
	Quote string
	// Escape is the character that takes the meaning from a quote, a separator, a line end or itself.
	Escape byte
	// HeaderLine is the header's line, from 1.
	HeaderLine int
	// NoHeader says that the first row is data.
	NoHeader bool

	// The rest are options of pandas.read_csv, which only a card sets.

	// SkipRows are passed over first, and then, not counting blank lines, the RowsAboveHeader.
	SkipRows, RowsAboveHeader int
	// HasHeader says that the row after those is the header, whatever it looks like.
	HasHeader bool
	// Names take the place of the header's.
	Names []string
	// Use and UseAt choose columns by name or by place.
	Use   []string
	UseAt []int
	// MostRows, unless it is nil, ends each file early.
	MostRows *int
	// Nulls are the cells that stand for no value. UsualNulls adds those of pandas.
	Nulls      []string
	UsualNulls bool
	// EscapesAll drops Escape before any character.
	EscapesAll bool
	// NoDoubling says that two quotes do not stand for one.
	NoDoubling bool
	// Comment ends the cells of a line, and LineEnd, if set, is the only end of a line.
	Comment, LineEnd byte
	// SkipSpace drops the spaces at the start of a cell.
	SkipSpace bool
	// NoRowNames says that a row with one cell too many does not start with its name.
	NoRowNames bool
	// SkipWide passes over the rows that have too many cells.
	SkipWide bool
}

// SetFlags puts the values of --separator, --quote and --header-row, where they are not empty, over what d has.
func (d *Dialect) SetFlags(separator, quote, headerRow string) error {
	if separator != "" {
		d.Separator = separator
		if bare := strings.TrimSuffix(separator, " "); bare != "" && bare != separator {
			d.Separator, d.SkipSpace = bare, true
		}
		if named, ok := map[string]string{"tab": "\t", `\t`: "\t", "space": " "}[d.Separator]; ok {
			d.Separator = named
		}
		if d.Separator != None && utf8.RuneCountInString(d.Separator) != 1 || strings.ContainsAny(d.Separator, "\r\n") {
			return fmt.Errorf("--separator takes one character, tab, space or none, and after it a space if spaces are to be dropped; not %q%s",
				separator, human.Suggest(separator, []string{"tab", "space", None}))
		}
	}
	if quote != "" {
		d.Quote, d.Escape, d.EscapesAll, d.NoDoubling = quote, 0, false, false
		if len(quote) == 2 && quote[0] == '\\' {
			d.Quote, d.Escape = quote[1:], '\\'
		}
		if d.Quote != None && (len(d.Quote) != 1 || d.Quote[0] >= utf8.RuneSelf || d.Quote[0] <= ' ') {
			return fmt.Errorf(`--quote takes one ASCII character, with a backslash in front if that escapes it, or none; not %q%s`,
				quote, human.Suggest(quote, []string{None}))
		}
	}
	if separator != "" && separator != None && d.Separator == d.quote() {
		return fmt.Errorf("%s cannot both part the cells and quote them; change --separator or --quote", d.Separator)
	}
	if headerRow != "" {
		line, err := human.ParseInt(headerRow)
		if headerRow != None && (err != nil || line < 1) {
			return fmt.Errorf("--header-row takes the number of a line, from 1, or none; not %q%s", headerRow, human.Suggest(headerRow, []string{None}))
		}
		d.HeaderLine, d.NoHeader, d.HasHeader = line, headerRow == None, headerRow != None
		if d.HasHeader {
			d.SkipRows, d.RowsAboveHeader = 0, 0
		}
	}
	return nil
}

func (d *Dialect) quote() string {
	if d.Quote == "" {
		return `"`
	}
	return d.Quote
}

// spellSeparator returns the value of --separator for a message.
func spellSeparator(separator string) string {
	if separator == "\t" {
		return "tab"
	}
	return "'" + strings.ReplaceAll(separator, "\t", "tab") + "'"
}
