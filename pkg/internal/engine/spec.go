// Package engine is the native engine: all that a tokenizer does around its
// model. A File is a tokenizer as it is written down, a Pipeline is a File
// compiled, and an Encoder runs a Pipeline on one goroutine.
//
// The order of work is that of Hugging Face tokenizers: cut out the added tokens,
// normalize what lies between, cut out the normalized added tokens, pre-tokenize, apply the model.
package engine

import (
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/spm"
	"tokpipe/pkg/internal/unigram"
)

// File is a parsed tokenizer.json or rank file.
type File struct {
	Spec
	// Vocab holds the model's tokens and the added ones.
	Vocab *Vocab
	// Merges of a rank file are all splits of each token, with the token's id as their rank.
	Merges []bpe.Merge
	// Scores are those of a Unigram model's tokens, by id.
	Scores []float64
	// Kinds are what a SentencePiece model says of its tokens, by id.
	Kinds []unigram.Kind
	// Pieces are those of a SentencePiece model.
	Pieces []spm.Piece
}

// Spec is the small part of a File.
type Spec struct {
	Normalizer, PreTokenizer, Decoder *Component
	Model                             ModelSpec
	Added                             []added.Token
	// Tiktoken says that the file was a rank file, and follows that library's rules.
	Tiktoken bool
	// PadToken is the file's padding token, if it names one.
	PadToken string
	// BOSToken and EOSToken are set only by formats that name them.
	BOSToken, EOSToken string `json:",omitempty"`
	// Ignored names the settings that would change or lose ids, and are not applied.
	Ignored []string
}

// ModelSpec is a model's settings.
type ModelSpec struct {
	Type         string
	UnknownToken *string
	// UnknownID is how a Unigram model names its unknown token.
	UnknownID *uint32
	// Prefix marks a token that does not start a word, and Suffix one that ends a word.
	Prefix, Suffix string
	// MaxWordChars is the length beyond which WordPiece takes a word to be unknown.
	MaxWordChars                            *int
	FuseUnknown, ByteFallback, IgnoreMerges bool
	// SentencePiece says that the model follows that library's rules.
	SentencePiece bool `json:",omitempty"`
}

// Component is a normalizer, a pre-tokenizer or a decoder. Type says which fields count.
type Component struct {
	Type string `json:"type"`

	Normalizers   []Component `json:"normalizers,omitempty"`
	PreTokenizers []Component `json:"pretokenizers,omitempty"`
	Decoders      []Component `json:"decoders,omitempty"`

	Pattern          Pattern `json:"pattern"`
	Content          string  `json:"content,omitempty"`
	Prepend          string  `json:"prepend,omitempty"`
	Behavior         string  `json:"behavior,omitempty"`
	Invert           bool    `json:"invert,omitempty"`
	AddPrefixSpace   *bool   `json:"add_prefix_space,omitempty"`
	UseRegex         *bool   `json:"use_regex,omitempty"`
	IndividualDigits bool    `json:"individual_digits,omitempty"`
	Replacement      string  `json:"replacement,omitempty"`
	PrependScheme    string  `json:"prepend_scheme,omitempty"`
	Split            *bool   `json:"split,omitempty"`
	StripLeft        bool    `json:"strip_left,omitempty"`
	StripRight       bool    `json:"strip_right,omitempty"`
	Start            int     `json:"start,omitempty"`
	Stop             int     `json:"stop,omitempty"`
	Charsmap         []byte  `json:"precompiled_charsmap,omitempty"`

	CleanText          *bool  `json:"clean_text,omitempty"`
	HandleChineseChars *bool  `json:"handle_chinese_chars,omitempty"`
	StripAccents       *bool  `json:"strip_accents,omitempty"`
	Lowercase          *bool  `json:"lowercase,omitempty"`
	Delimiter          string `json:"delimiter,omitempty"`
	Length             *int   `json:"length,omitempty"`
	Prefix             string `json:"prefix,omitempty"`
	Suffix             string `json:"suffix,omitempty"`
	Cleanup            bool   `json:"cleanup,omitempty"`
	PadToken           string `json:"pad_token,omitempty"`
	WordDelimiter      string `json:"word_delimiter_token,omitempty"`

	// Only the steps of a SentencePiece model have these.
	Rules    *spm.Rules    `json:"sentencepiece_rules,omitempty"`
	Decoding *spm.Decoding `json:"sentencepiece_decoding,omitempty"`
}

// Pattern is one of a literal and a regex.
type Pattern struct {
	String *string `json:"String,omitempty"`
	Regex  *string `json:"Regex,omitempty"`
}

func (p Pattern) isLiteral(text string) bool { return p.String != nil && *p.String == text }

func (p Pattern) isRegex(text string) bool { return p.Regex != nil && *p.Regex == text }

// Steps lists what c does, with Sequences unfolded. c may be nil.
func (c *Component) Steps() (steps []Component) {
	if c == nil {
		return nil
	}
	if c.Type != "Sequence" {
		return []Component{*c}
	}
	for _, list := range [][]Component{c.Normalizers, c.PreTokenizers, c.Decoders} {
		for _, inner := range list {
			steps = append(steps, inner.Steps()...)
		}
	}
	return steps
}

// prependScheme is a Metaspace's always, first or never. Old files have a switch in its place.
func (c *Component) prependScheme() string {
	switch {
	case c.PrependScheme != "":
		return c.PrependScheme
	case orTrue(c.AddPrefixSpace):
		return "always"
	}
	return "never"
}

func orTrue(setting *bool) bool { return setting == nil || *setting }
