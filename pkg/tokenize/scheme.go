// Package tokenize turns records into delimited documents of ids, and back.
// It is the tokenize command, and the cost function that mixjsonl shares with it.
package tokenize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"tokpipe/internal/human"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

// Rules say how a record becomes a document. The zero value is the default.
type Rules struct {
	// EOS ends each document. Empty means the tokenizer's one special token with a usual spelling for it,
	// or else the one that tokenizer_config.json names, or else the separator.
	EOS   string
	NoEOS bool
	// BOS, if not empty, starts each document.
	BOS string
	// Special says where the spellings of special tokens are control ids: "marked"
	// (the default) is those that a record lists in "_special", or "never" or "always".
	Special string
	// Warn may be nil.
	Warn func(message string)

	// Loss says what is trained. "assistant", the default, is the assistant's turns, a completion or
	// a record's "_loss". "last" is only a conversation's last turn, and "all" is everything.
	Loss string
	// Prompt, if not empty, is where a record has a text without loss, which its completion follows.
	Prompt string
	// Field is where a record has its completion or its conversation. Empty means the usual
	// places. Other records have their text where their Scanner finds it.
	Field string
}

const (
	lossAssistant = "assistant"
	lossLast      = "last"
	lossAll       = "all"
)

// Scheme is a tokenizer with Rules. It is safe for concurrent use.
type Scheme struct {
	t      *tokenizer.Tokenizer
	rules  Rules
	header tokstream.Header
	added  map[string]tokenizer.AddedToken
	chat   *chatScheme // nil unless records are conversations

	warned sync.Map
}

// NewScheme finds the delimiters of rules in t. It may have to download tokenizer_config.json for the EOS.
func NewScheme(t *tokenizer.Tokenizer, rules Rules) (*Scheme, error) {
	return NewSchemeContext(context.Background(), t, rules)
}

// NewSchemeContext is NewScheme with a context for that download.
func NewSchemeContext(ctx context.Context, t *tokenizer.Tokenizer, rules Rules) (*Scheme, error) {
	if rules.Loss == lossLast {
		return nil, errors.New("--loss last needs --chat")
	}
	return newScheme(ctx, t, rules)
}

func newScheme(ctx context.Context, t *tokenizer.Tokenizer, rules Rules) (*Scheme, error) {
	rules.Loss = cmp.Or(rules.Loss, lossAssistant)
	if !slices.Contains([]string{lossAssistant, lossLast, lossAll}, rules.Loss) {
		return nil, fmt.Errorf("--loss takes assistant, last or all, not %q", rules.Loss)
	}
	rules.Special = cmp.Or(rules.Special, "marked")
	if !slices.Contains([]string{"marked", "never", "always"}, rules.Special) {
		return nil, fmt.Errorf("--special takes marked, never or always, not %q", rules.Special)
	}
	s := &Scheme{t: t, rules: rules, added: map[string]tokenizer.AddedToken{}, header: tokstream.Header{
		Tokenizer: t.Name(), SHA256: t.SHA256(), VocabSize: t.VocabSize(), MaxID: t.MaxID(), Width: tokstream.WidthFor(t.MaxID()),
		BOS: tokstream.None, EOS: tokstream.None, Pad: tokstream.None, AddedBOS: rules.BOS != "", AddedEOS: !rules.NoEOS,
	}}
	for _, token := range t.AddedTokens() {
		s.added[token.Content] = token
	}
	err := s.findDelimiters(ctx)
	if err != nil {
		return nil, err
	}
	s.warnOfDisagreement()
	if rules.BOS != "" {
		if s.header.BOS, err = s.find("--bos", rules.BOS); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Header describes the token streams of this scheme.
func (s *Scheme) Header() tokstream.Header { return s.header }

// Tokenizer is the one that the scheme was made with.
func (s *Scheme) Tokenizer() *tokenizer.Tokenizer { return s.t }

// Rules are those that the scheme was made with.
func (s *Scheme) Rules() Rules { return s.rules }

// Composes reports whether the text of a record is made of its parts: a conversation, or a prompt and a
// completion. Such records are scanned under NoText, and Encoder.Add sets their Text and Loss.
func (s *Scheme) Composes() bool { return s.chat != nil || s.rules.Prompt != "" }

func (s *Scheme) warn(format string, args ...any) {
	if s.rules.Warn != nil {
		s.rules.Warn(fmt.Sprintf(format, args...))
	}
}

// WarnOfDropped tells Rules.Warn of the characters that the tokenizer has left out so far, if there are any.
func (s *Scheme) WarnOfDropped() { s.warnOfDropped(s.t.Dropped()) }

func (s *Scheme) warnOfDropped(count int64) {
	if count > 0 {
		s.warn("%s left out %s for which it has no token, and it has no unknown token", s.t.Name(), human.Plural(count, "character"))
	}
}

// warnOnce warns only the first time for each topic.
func (s *Scheme) warnOnce(topic, format string, args ...any) {
	if _, done := s.warned.LoadOrStore(topic, true); !done {
		s.warn(format, args...)
	}
}

// Width is the bytes that an id takes as dtype: "uint16", "uint32", "int32", or empty for the narrowest that holds them all.
func (s *Scheme) Width(dtype string) (int, error) {
	switch dtype {
	case "":
		return s.header.Width, nil
	case "uint32", "int32":
		return 4, nil
	case "uint16":
		if s.header.MaxID > math.MaxUint16 {
			return 0, fmt.Errorf("%s has ids up to %d, which uint16 cannot hold; use --dtype uint32", s.t.Name(), s.header.MaxID)
		}
		return 2, nil
	}
	return 0, fmt.Errorf("--dtype takes uint16, uint32 or int32, not %q", dtype)
}

// Accepts refuses the header of a token stream that s could not have made, at any width of ids.
func (s *Scheme) Accepts(h tokstream.Header) error {
	h.Width = s.header.Width
	if err := h.Compatible(s.header); err != nil {
		return fmt.Errorf("this token stream and the output would be %w", err)
	}
	return nil
}

// find looks for a token as the vocabulary spells it, and then for text that is one token, such as a newline.
func (s *Scheme) find(flag, token string) (int64, error) {
	if id, ok := s.t.ID(token); ok {
		return int64(id), nil
	}
	if ids, err := s.t.Encode(nil, token); err == nil && len(ids) == 1 && s.t.Piece(ids[0]) == token {
		return int64(ids[0]), nil
	}
	return 0, fmt.Errorf("%s: %q is not a token of %s (%s)%s", flag, token, s.t.Name(), s.listSpecials(), human.Suggest(token, s.specialNames()))
}

func (s *Scheme) specialNames() (names []string) {
	for _, token := range s.t.AddedTokens() {
		if token.Special {
			names = append(names, token.Content)
		}
	}
	return names
}

func (s *Scheme) listSpecials() string {
	names := s.specialNames()
	if len(names) == 0 {
		return "it has no special tokens"
	}
	return "its special tokens are " + human.Some(names, 24)
}
