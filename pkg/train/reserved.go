package train

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/ucd"
)

// reserve gives the first ids to the specials, and the next to the words.
func (p *training) reserve() error {
	specials := slices.Clone(p.Specials)
	if len(specials) == 0 && p.Base == nil && p.EOS == "" {
		specials = []string{defaultSpecial}
	}
	for _, named := range []string{p.Unknown, p.BOS, p.EOS, p.Pad} {
		if named != "" && !slices.Contains(specials, named) {
			specials = append(specials, named)
		}
	}
	isSpecial := map[string]bool{}
	for _, special := range specials {
		if err := checkSpelling("special token", special); err != nil {
			return err
		}
		if isSpecial[special] {
			return fmt.Errorf("the special token %q is named twice", special)
		}
		isSpecial[special] = true
		p.added = append(p.added, added.Token{ID: uint32(len(p.added)), Content: special, Special: true})
	}
	for _, word := range p.Words {
		if err := checkSpelling("reserved word", word); err != nil {
			return err
		}
		special, seen := isSpecial[word]
		if special {
			return fmt.Errorf("%q is both a special token and a reserved word; choose one", word)
		}
		if !seen { // a word may repeat, since lists from several places may overlap
			isSpecial[word] = false
			letters := []rune(word)
			singleWord := ucd.Word.Has(letters[0]) && ucd.Word.Has(letters[len(letters)-1])
			p.added = append(p.added, added.Token{ID: uint32(len(p.added)), Content: word, SingleWord: singleWord})
		}
	}
	return nil
}

func checkSpelling(kind, token string) error {
	if token == "" {
		return fmt.Errorf("a %s cannot be empty", kind)
	}
	if !utf8.ValidString(token) {
		return fmt.Errorf("the %s %q is not UTF-8", kind, token)
	}
	return nil
}

// checkDecodes refuses an added token that the ByteLevel decoder would alter.
func checkDecodes(token added.Token) error {
	kind := "reserved word"
	if token.Special {
		kind = "special token"
	}
	if raw, ok := engine.AppendStoodFor(nil, token.Content); ok && string(raw) != token.Content {
		return fmt.Errorf("the %s %q would decode as %q, since a byte-level tokenizer.json uses its letters to stand for bytes; "+
			"leave it to the merges, or spell it in ASCII", kind, token.Content, raw)
	}
	return nil
}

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
