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
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokstream"
)

// The files of every corpus.
const (
	Name      = "manifest.json"
	IndexName = "docs.index"
	MetaName  = "meta.json"
)

// Only a corpus with masks has the later version, so that a release which would lose them refuses it.
const (
	plainVersion  = 1
	maskedVersion = 2
)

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
	TotalTokens int64 `json:"total_tokens"`
	Padding     int64 `json:"padding_tokens"`
	Dropped     int64 `json:"dropped_tokens"`
	TotalDocs   int64 `json:"total_docs"`
	// Masked says that some document has a mask. Only then is Trained, the tokens that carry loss, recorded.
	Masked  bool  `json:"masked,omitempty"`
	Trained int64 `json:"trained_tokens,omitempty"`
	Removed
	Sources Tally                      `json:"sources"`
	Splits  Tally                      `json:"splits"`
	Shards  []Shard                    `json:"shards"`
	Files   []File                     `json:"files"` // all but the shards and the manifest
	Meta    map[string]json.RawMessage `json:"meta"`
}

// Removed counts what was left out for its length, or for want of loss.
type Removed struct {
	// OverlongDocs were dropped for being longer than a row, and TruncatedDocs cut to one. OverlongTokens were lost to both.
	OverlongDocs   int64 `json:"overlong_docs,omitempty"`
	TruncatedDocs  int64 `json:"truncated_docs,omitempty"`
	OverlongTokens int64 `json:"overlong_tokens,omitempty"`
	// NoLossRows are the documents, and the rows of split ones, that were dropped because none of their NoLossTokens carries loss.
	NoLossRows   int64 `json:"no_loss_rows,omitempty"`
	NoLossTokens int64 `json:"no_loss_tokens,omitempty"`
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
	// Rows is recorded for a table.
	Rows int64 `json:"rows,omitempty"`
	// Mask is the path of its mask file, if the corpus has such files.
	Mask string `json:"mask,omitempty"`
}

// Count is some documents and their tokens, without padding.
type Count struct {
	Docs   int64 `json:"docs"`
	Tokens int64 `json:"tokens"`
}

// Tally counts documents by a name.
type Tally map[string]Count

// Add counts one document.
func (t Tally) Add(name string, tokens int64) { t.addCount(name, Count{Docs: 1, Tokens: tokens}) }

func (t Tally) addCount(name string, more Count) {
	c := t[name]
	t[name] = Count{c.Docs + more.Docs, c.Tokens + more.Tokens}
}

// Add counts one document.
func (m *Manifest) Add(source string, split int, tokens int64) {
	m.AddCount(source, split, Count{Docs: 1, Tokens: tokens})
}

// AddCount counts several documents of one source and split.
func (m *Manifest) AddCount(source string, split int, c Count) {
	m.TotalDocs += c.Docs
	m.TotalTokens += c.Tokens
	m.Sources.addCount(SourceName(source), c)
	m.Splits.addCount(Splits[split], c)
}

// FileFormat is the corpus's format.
func (m *Manifest) FileFormat() formats.Format { return formats.ByName[m.Format] }

// Row is the tokens in a row, or 0. A part has no rows yet.
func (m *Manifest) Row() int64 {
	if m.Part != nil {
		return 0
	}
	return m.Settings.Row()
}

// Window is the stretch within which best-fit moves documents.
type Window struct {
	// Tokens is its usual size. Short documents may end it early, though
	// not before Least, which bounds what its one unfinished row costs.
	Tokens, Least int64
}

// Window is smaller for a table, since a reader has to hold one decompressed for each split, and merge reads while it packs.
func (m *Manifest) Window() Window {
	w := Window{Tokens: 4 << 20, Least: 256 * m.Row()}
	if m.FileFormat().Rules().Table {
		w = Window{Tokens: 1 << 20, Least: 64 * m.Row()}
	}
	w.Tokens = max(w.Tokens, w.Least)
	return w
}

// Layout is the one that the shards were written under.
func (m *Manifest) Layout() formats.Layout {
	l := m.Settings.Layout()
	l.Dtype, l.Tokenizer = m.Dtype, cmp.Or(l.Tokenizer, m.Tokenizer.Tokenizer)
	if m.Part != nil {
		l.SeqLen = 0
	}
	l.MaskFiles = m.Masked && !m.FileFormat().Rules().Table
	return l
}

// AsLoaded is the corpus as its trainers see it, but for what only its folder and its documents tell.
func (m *Manifest) AsLoaded() *trainers.Corpus {
	c := &trainers.Corpus{Format: m.Format, Layout: m.Layout(), Header: m.Tokenizer, Trainers: m.Settings.Trainers(),
		Named: m.Settings.Trainer != "", Shards: map[string][]trainers.Shard{}}
	for _, shard := range m.Shards {
		c.Shards[shard.Split] = append(c.Shards[shard.Split], trainers.Shard{Path: shard.Path, Tokens: shard.Tokens})
	}
	return c
}

// TrainedTokens is how many tokens carry loss, with masks or without.
func (m *Manifest) TrainedTokens() int64 {
	if m.Masked {
		return m.Trained
	}
	return m.TotalTokens - m.Padding
}

// Rows is the rows of a table, and 0 for other formats.
func (m *Manifest) Rows() (rows int64) {
	for _, shard := range m.Shards {
		rows += shard.Rows
	}
	return rows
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
	m.Version = plainVersion
	if m.Masked {
		m.Version = maskedVersion
	}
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
	if head.Version > maskedVersion {
		return nil, fmt.Errorf("it has version %d, and this build reads up to version %d; %w", head.Version, maskedVersion, ErrLater)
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
	if m.FileFormat() == nil {
		return fmt.Errorf("this build lacks the format %q; %w", m.Format, ErrLater)
	}
	if name := m.Settings.Trainer; name != "" && trainers.ByName(name) == nil {
		return fmt.Errorf("this build lacks the trainer %q; %w", name, ErrLater)
	}
	_, headerErr := tokstream.NewWriter(io.Discard, m.Tokenizer)
	if err := cmp.Or(m.Settings.Check(), headerErr); err != nil {
		return err
	}
	if m.Settings.Format != m.Format || !slices.Contains(m.FileFormat().Rules().Dtypes, m.Dtype) || m.Dtype.Max() < m.Tokenizer.MaxID {
		return errors.New("its format, id type and tokenizer do not go together")
	}
	if m.Masked && !m.FileFormat().Rules().Masks {
		return fmt.Errorf("this build has no masks in the format %q; %w", m.Format, ErrLater)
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
		needed, total = append(needed, m.FileFormat().Sidecars(shard.Path)...), total+shard.Tokens
		if m.Layout().MaskFiles != (shard.Mask != "") {
			return fmt.Errorf("it does not say rightly whether %s has a mask file", shard.Path)
		}
		if shard.Mask != "" {
			needed = append(needed, shard.Mask)
		}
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
	if m.FileFormat().Rules().Table {
		return shard.Rows > 0 && shard.Rows <= shard.Tokens
	}
	return (m.Row() == 0 || shard.Tokens%m.Row() == 0) && m.Holds(shard.File, m.Dtype, shard.Tokens)
}

// Holds reports whether f has the size of a shard or a mask file with so many values of that type.
func (m *Manifest) Holds(f File, dtype formats.Dtype, tokens int64) bool {
	if tokens <= 0 || tokens > f.Bytes/int64(dtype.Width()) {
		return false
	}
	trailer := f.Bytes - int64(len(m.FileFormat().Header(dtype, tokens))) - tokens*int64(dtype.Width())
	return trailer == 0 || trailer > 0 && m.FileFormat().Rules().Trailer
}
