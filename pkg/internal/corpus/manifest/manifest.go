// Package manifest reads and writes manifest.json, which describes a corpus
// and marks it whole. docs/corpus-folder.md has its fields.
package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokstream"
)

// The files of every corpus.
const (
	Name      = "manifest.json"
	IndexName = "docs.index"
	MetaName  = "meta.json"
)

const version = 1

// Splits are the names of the splits, by their numbers in the index.
var Splits = [2]string{formats.Train, formats.Val}

// ValSplit is the number of the validation split.
const ValSplit = 1

// SourceName is what a manifest calls a document's source.
func SourceName(source string) string { return cmp.Or(source, "unnamed") }

// Manifest describes a corpus.
type Manifest struct {
	Version   int              `json:"format_version"`
	Format    string           `json:"format"`
	Dtype     formats.Dtype    `json:"dtype"`
	Tokenizer tokstream.Header `json:"tokenizer"`
	Settings  Settings         `json:"settings"`
	Part      *part.Part       `json:"part,omitempty"`
	// Warnings say how a part, or a corpus of parts, may differ from what one run would have made.
	Warnings []string `json:"warnings,omitempty"`
	// TotalTokens is what the shards hold: the documents' tokens and Padding.
	TotalTokens int64                      `json:"total_tokens"`
	Padding     int64                      `json:"padding_tokens"`
	Dropped     int64                      `json:"dropped_tokens"`
	TotalDocs   int64                      `json:"total_docs"`
	Sources     Tally                      `json:"sources"`
	Splits      Tally                      `json:"splits"`
	Shards      []Shard                    `json:"shards"`
	Files       []File                     `json:"files"` // all but the shards and the manifest
	Meta        map[string]json.RawMessage `json:"meta"`
}

// File is a file of the corpus.
type File struct {
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Shard is a file of ids.
type Shard struct {
	File
	Split  string `json:"split"`
	Tokens int64  `json:"tokens"`
}

// Count is some documents and their tokens, without padding.
type Count struct {
	Docs   int64 `json:"docs"`
	Tokens int64 `json:"tokens"`
}

// Tally counts documents by a name.
type Tally map[string]Count

// Add counts one document.
func (t Tally) Add(name string, tokens int64) {
	c := t[name]
	t[name] = Count{c.Docs + 1, c.Tokens + tokens}
}

// Add counts one document.
func (m *Manifest) Add(source string, split int, tokens int64) {
	m.TotalDocs++
	m.TotalTokens += tokens
	m.Sources.Add(SourceName(source), tokens)
	m.Splits.Add(Splits[split], tokens)
}

// Trainer is the corpus's format.
func (m *Manifest) Trainer() formats.Format { return formats.ByName[m.Format] }

// Row is the tokens in a row, or 0. A part has no rows yet.
func (m *Manifest) Row() int64 {
	if m.Part != nil {
		return 0
	}
	return m.Settings.Row()
}

// Layout is the one that the shards were written under.
func (m *Manifest) Layout() formats.Layout {
	l := m.Settings.Layout()
	l.Dtype, l.Tokenizer = m.Dtype, cmp.Or(l.Tokenizer, m.Tokenizer.Tokenizer)
	if m.Part != nil {
		l.SeqLen = 0
	}
	return l
}

// AllFiles lists every file of the corpus but the manifest.
func (m *Manifest) AllFiles() (files []File) {
	for _, shard := range m.Shards {
		files = append(files, shard.File)
	}
	return append(files, m.Files...)
}

// Paths names AllFiles.
func (m *Manifest) Paths() (paths []string) {
	for _, file := range m.AllFiles() {
		paths = append(paths, file.Path)
	}
	return paths
}

// Encode returns the file's bytes.
func (m *Manifest) Encode() ([]byte, error) {
	m.Version = version
	data, err := jsonx.MarshalIndent(m)
	if err != nil {
		return nil, err
	}
	return seal(append(bytes.TrimSuffix(data, []byte("\n}\n")), ",\n"...)), nil
}

// seal ends the file with two lines that hold the checksum of all before them.
func seal(body []byte) []byte {
	return fmt.Appendf(slices.Clip(body), "  \"checksum\": \"%x\"\n}\n", sha256.Sum256(body))
}

// ErrLater means that a later release wrote the manifest.
var ErrLater = errors.New("upgrade tokpipe")

// Decode is the reverse of Encode. It refuses a file that was changed in any way.
func Decode(data []byte) (*Manifest, error) {
	var head struct {
		Version int `json:"format_version"`
	}
	if jsonx.Unmarshal(data, &head) != nil || head.Version < 1 {
		return nil, errors.New("it is damaged, or is not a manifest that packbin wrote")
	}
	if head.Version > version {
		return nil, fmt.Errorf("it has version %d, and this build reads version %d; %w", head.Version, version, ErrLater)
	}
	if !bytes.Equal(data, seal(data[:max(0, len(data)-len(seal(nil)))])) {
		return nil, errors.New("it was edited or damaged, and no longer has its own checksum; restore it, or pack again")
	}
	m := new(Manifest)
	if err := jsonx.Unmarshal(data, m); err != nil {
		return nil, err
	}
	return m, m.check()
}

// check refuses what would mislead a reader of the corpus.
func (m *Manifest) check() error {
	if m.Trainer() == nil {
		return fmt.Errorf("this build lacks the format %q; %w", m.Format, ErrLater)
	}
	_, headerErr := tokstream.NewWriter(io.Discard, m.Tokenizer)
	if err := cmp.Or(m.Settings.Check(), headerErr); err != nil {
		return err
	}
	if m.Settings.Format != m.Format || !slices.Contains(m.Trainer().Rules().Dtypes, m.Dtype) || m.Dtype.Max() < m.Tokenizer.MaxID {
		return errors.New("its format, id type and tokenizer do not go together")
	}
	if p := m.Part; p != nil && (p.Index < 0 || p.Index >= p.Count) {
		return fmt.Errorf("there is no part %v", p)
	}
	listed := map[string]bool{}
	for _, path := range m.Paths() {
		if !fs.ValidPath(path) || listed[path] {
			return fmt.Errorf("%q is outside the folder, or listed twice", path)
		}
		listed[path] = true
	}
	needed, total := []string{IndexName, MetaName}, int64(0)
	for _, shard := range m.Shards {
		if !slices.Contains(Splits[:], shard.Split) || !m.fits(shard) {
			return fmt.Errorf("the split, size and tokens of %s do not go together", shard.Path)
		}
		needed, total = append(needed, m.Trainer().Sidecars(shard.Path)...), total+shard.Tokens
	}
	if i := slices.IndexFunc(needed, func(path string) bool { return !listed[path] }); i >= 0 {
		return fmt.Errorf("it does not list %s", needed[i])
	}
	if total != m.TotalTokens {
		return fmt.Errorf("its shards have %d tokens, and its total is %d", total, m.TotalTokens)
	}
	return nil
}

func (m *Manifest) fits(shard Shard) bool {
	if shard.Tokens <= 0 || shard.Tokens > shard.Bytes/2 || m.Row() > 0 && shard.Tokens%m.Row() != 0 {
		return false
	}
	trailer := shard.Bytes - int64(len(m.Trainer().Header(m.Dtype, shard.Tokens))) - shard.Tokens*int64(m.Dtype.Width())
	return trailer == 0 || trailer > 0 && m.Trainer().Rules().Trailer
}
