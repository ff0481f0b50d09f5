package bpejson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/rawjson"
)

// Document is a tokenizer.json with any model.
type Document struct {
	// Added tokens that Tokens lacks get the next ids, in this order.
	Added []added.Token
	// These are JSON. Empty means null.
	Normalizer, PreTokenizer, PostProcessor, Decoder string

	Model engine.ModelSpec
	// Tokens holds the model's spellings by id. An unused id has "".
	Tokens []string
	// EmptyID, if not nil, is not unused but has a token that is empty, as in Whisper.
	EmptyID *int
	Merges  [][2]string
	Scores  []float64
}

// FromFile returns the Document of a tokenizer that follows the rules of Hugging Face.
// A File knows nothing of a post-processor.
func FromFile(f *engine.File) *Document {
	d := &Document{
		Added:        f.Added,
		Normalizer:   stepJSON(f.Normalizer, "normalizers"),
		PreTokenizer: stepJSON(f.PreTokenizer, "pretokenizers"),
		Decoder:      stepJSON(f.Decoder, "decoders"),
		Model:        f.Model,
		Tokens:       make([]string, f.Vocab.Len()),
		Merges:       make([][2]string, len(f.Merges)),
		Scores:       f.Scores,
	}
	for id := range d.Tokens {
		d.Tokens[id] = f.Vocab.Token(uint32(id))
	}
	for i, merge := range f.Merges {
		d.Merges[i] = [2]string{d.Tokens[merge.Left], d.Tokens[merge.Right]}
	}
	d.LeaveOutNew()
	return d
}

// LeaveOutNew takes the added tokens that are New out of Tokens, unless they would then get other ids.
func (d *Document) LeaveOutNew() {
	fresh := slices.DeleteFunc(slices.Clone(d.Added), func(a added.Token) bool { return !a.New })
	first := len(d.Tokens) - len(fresh)
	for i, token := range fresh {
		if int(token.ID) != first+i {
			return
		}
	}
	if !slices.Contains(d.Tokens, "") {
		d.Tokens = d.Tokens[:first]
	}
}

// The parts of a tokenizer.json, with the keys in the order that Hugging Face
// writes them. An added token has every key, since it refuses one that lacks any.
const (
	layout = `{"version":"1.0","truncation":null,"padding":null,"added_tokens":[%s],"normalizer":%s,"pre_tokenizer":%s,
		"post_processor":%s,"decoder":%s,"model":%s}`
	addedEntry = `{"id":%d,"content":%s,"single_word":%t,"lstrip":%t,"rstrip":%t,"normalized":%t,"special":%t}`
	bpeModel   = `{"type":"BPE","dropout":null,"unk_token":%s,"continuing_subword_prefix":%s,"end_of_word_suffix":%s,
		"fuse_unk":%t,"byte_fallback":%t,"ignore_merges":%t,"vocab":%s,"merges":%s}`
	wordPieceModel = `{"type":"WordPiece","unk_token":%s,"continuing_subword_prefix":%s,"max_input_chars_per_word":%d,"vocab":%s}`
	wordLevelModel = `{"type":"WordLevel","vocab":%s,"unk_token":%s}`
	unigramModel   = `{"type":"Unigram","unk_id":%s,"vocab":%s,"byte_fallback":%t}`
)

// Marshal returns the file's content.
func (d *Document) Marshal() ([]byte, error) {
	return jsonx.MarshalIndent(json.RawMessage(d.Compact()))
}

// Compact is Marshal for a reader that is no person.
func (d *Document) Compact() []byte {
	entries := make([]string, len(d.Added))
	for i, a := range d.Added {
		entries[i] = fmt.Sprintf(addedEntry, a.ID, Quote(a.Content), a.SingleWord, a.LStrip, a.RStrip, a.Normalized, a.Special)
	}
	orNull := func(part string) string { return cmp.Or(part, "null") }
	return fmt.Appendf(nil, layout, strings.Join(entries, ","),
		orNull(d.Normalizer), orNull(d.PreTokenizer), orNull(d.PostProcessor), orNull(d.Decoder), d.model())
}

func (d *Document) model() []byte {
	m := &d.Model
	unknown := asJSON(m.UnknownToken)
	switch m.Type {
	case "WordPiece":
		longest := cmp.Or(m.MaxWordChars, new(100))
		return fmt.Appendf(nil, wordPieceModel, unknown, Quote(m.Prefix), *longest, d.vocab())
	case "WordLevel":
		return fmt.Appendf(nil, wordLevelModel, d.vocab(), unknown)
	case "Unigram":
		return fmt.Appendf(nil, unigramModel, asJSON(m.UnknownID), d.scoredVocab(), m.ByteFallback)
	}
	merges := []byte("[]")
	if len(d.Merges) > 0 {
		merges = asJSON(d.Merges)
	}
	return fmt.Appendf(nil, bpeModel, unknown, quoteOrNull(m.Prefix), quoteOrNull(m.Suffix),
		m.FuseUnknown, m.ByteFallback, m.IgnoreMerges, d.vocab(), merges)
}

func (d *Document) vocab() []byte {
	vocab := []byte{'{'}
	for id, token := range d.Tokens {
		if token != "" || d.EmptyID != nil && id == *d.EmptyID {
			vocab = strconv.AppendInt(rawjson.AppendKey(vocab, token), int64(id), 10)
		}
	}
	return append(vocab, '}')
}

func (d *Document) scoredVocab() []byte {
	entries := make([]string, len(d.Tokens))
	for id, token := range d.Tokens {
		score := 0.0
		if id < len(d.Scores) {
			score = d.Scores[id]
		}
		entries[id] = fmt.Sprintf("[%s,%s]", Quote(token), asJSON(score))
	}
	return []byte("[" + strings.Join(entries, ",") + "]")
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(asJSON(text)) }

func quoteOrNull(text string) string {
	if text == "" {
		return "null"
	}
	return Quote(text)
}

func asJSON(v any) []byte {
	data, _ := jsonx.Marshal(v) // strings and finite numbers cannot fail
	return data
}
