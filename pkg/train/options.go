package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/ucd"
	"tokpipe/pkg/jsonl"
)

const (
	defaultVocabSize    = 32768
	defaultMinFrequency = 2
	defaultSpecial      = "<|endoftext|>"
)

// Options say what to learn, and from how much. The zero value has the defaults.
type Options struct {
	// VocabSize counts specials, words and the 256 bytes too. 0 means 32,768.
	VocabSize int
	// MinFrequency is the lowest count of a pair that is merged. 0 means 2.
	MinFrequency int64
	// MaxTokenLength, unless 0, is strict as in Hugging Face's trainer: tokens
	// are shorter than this many bytes, but two single bytes may always merge.
	MaxTokenLength int

	// Split names a pattern, and SplitRegex spells one in the dialect of
	// tokenizer.json. With neither, it is gpt2.
	Split, SplitRegex string
	// Normalize lists steps in order: "nfc" or "lowercase".
	Normalize []string

	// Specials take the first ids. With none, there is <|endoftext|>.
	Specials []string
	// Unknown is the model's unknown token. It is added to Specials if they lack it.
	Unknown string
	// Words take the ids after Specials, and are each one id in any text.
	Words []string

	// MaxDocs and MaxBytes, unless 0, end the input with the document that reaches them.
	MaxDocs, MaxBytes int64
	// MaxPieceLength, unless 0, drops and counts each piece of more bytes.
	MaxPieceLength int
	// ByLine trains on each line by itself, ending included, as Hugging Face does with text files.
	ByLine bool

	// Field is where a record's document is. Empty means "text".
	Field string
	Read  jsonl.ReadOptions
	Jobs  int
	// Progress is told what Train sends to package progress, which is the general way to listen.
	Progress func(Progress)
	Warn     func(string)
}

// Progress is how far training has come: first in bytes of input, and once
// Merging in entries of the vocabulary. Total is 0 if it is not known.
type Progress struct {
	Merging     bool
	Done, Total int64
}

// Check reports options that Train would refuse.
func (o Options) Check() error {
	_, err := newTraining(o)
	return err
}

// training is Options that have been checked, with the defaults filled in.
type training struct {
	Options
	pattern  *split.Pattern
	regex    *regex.Regexp // if there is no pattern
	reserved []added.Token // specials and words, by id

	normalizers   []engine.Component
	newNormalizer func() *engine.Normalizer
}

// normalizerTypes are the names of Options.Normalize, as a tokenizer.json spells them.
var normalizerTypes = map[string]string{"nfc": "NFC", "lowercase": "Lowercase"}

func newTraining(o Options) (*training, error) {
	p := &training{Options: o}
	p.VocabSize, p.MinFrequency = cmp.Or(o.VocabSize, defaultVocabSize), cmp.Or(o.MinFrequency, defaultMinFrequency)
	p.Jobs = max(o.Jobs, 1)
	if p.Warn == nil {
		p.Warn = func(string) {}
	}
	if min(o.MinFrequency, o.MaxDocs, o.MaxBytes, int64(o.MaxTokenLength), int64(o.MaxPieceLength)) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	for _, name := range o.Normalize {
		if normalizerTypes[name] == "" {
			return nil, fmt.Errorf("--normalize takes nfc or lowercase, not %q; give it twice for both", name)
		}
		p.normalizers = append(p.normalizers, engine.Component{Type: normalizerTypes[name]})
	}
	var err error
	p.newNormalizer, err = engine.CompileNormalizers(p.normalizers)
	if err := cmp.Or(err, p.chooseSplit(), p.reserve()); err != nil {
		return nil, err
	}
	if least := len(p.firstTokens()); p.VocabSize < least {
		return nil, fmt.Errorf("--vocab-size %d is too small: the 256 bytes and the reserved tokens take %d", p.VocabSize, least)
	}
	if p.VocabSize > bpe.NoID {
		return nil, fmt.Errorf("--vocab-size takes at most %s", human.Exact(bpe.NoID))
	}
	return p, nil
}

func (p *training) chooseSplit() (err error) {
	if p.SplitRegex == "" {
		if p.pattern = split.ByName(cmp.Or(p.Split, split.GPT2.Name)); p.pattern == nil {
			return fmt.Errorf("--split takes %s, not %q; a pattern of your own goes in --split-regex", strings.Join(Splits(), "|"), p.Split)
		}
		p.SplitRegex = p.pattern.Regex
		return nil
	}
	if p.Split != "" {
		return errors.New("give --split or --split-regex, not both")
	}
	if p.pattern = split.ByRegex(p.SplitRegex); p.pattern != nil {
		return nil
	}
	if p.regex, err = regex.Compile(p.SplitRegex, regex.Oniguruma); err != nil {
		return fmt.Errorf("--split-regex: %w", err)
	}
	return nil
}

// Splits lists the names that Options.Split takes.
func Splits() (names []string) { return split.Names() }

// reserve gives the first ids to the specials, and the next to the words.
func (p *training) reserve() error {
	specials := slices.Clone(p.Specials)
	if len(specials) == 0 {
		specials = []string{defaultSpecial}
	}
	if p.Unknown != "" && !slices.Contains(specials, p.Unknown) {
		specials = append(specials, p.Unknown)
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
		p.reserved = append(p.reserved, added.Token{ID: uint32(len(p.reserved)), Content: special, Special: true})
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
			p.reserved = append(p.reserved, added.Token{ID: uint32(len(p.reserved)), Content: word, SingleWord: singleWord})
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
	if raw, ok := engine.AppendStoodFor(nil, token); ok && string(raw) != token {
		return fmt.Errorf("the %s %q would decode as %q, since a byte-level tokenizer.json uses its letters to stand for bytes; "+
			"leave it to the merges, or spell it in ASCII", kind, token, raw)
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
