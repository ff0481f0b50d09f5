package train

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
)

// ReadTokens reads a list for Options.Specials or Options.Words: a token a line,
// trimmed, with blank lines left out. A file named *.json holds a list of strings.
func ReadTokens(ctx context.Context, path string) (tokens []string, err error) {
	in := store.Local(path, nil)
	data, err := in.ReadText(ctx)
	if err != nil {
		return nil, err
	}
	// Lists that were joined by cat have a byte order mark in the middle.
	text := strings.NewReplacer(plaintext.BOM, "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", in.Name, i+1)
		}
		if line = strings.TrimSpace(line); line != "" {
			tokens = append(tokens, line)
		}
	}
	if strings.EqualFold(filepath.Ext(path), ".json") {
		tokens = nil
		if jsonx.Unmarshal(data, &tokens) != nil {
			return nil, fmt.Errorf("%s is not a JSON list of strings; write one, or a .txt file with a token a line", in.Name)
		}
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s lists no tokens", in.Name)
	}
	return tokens, nil
}
