package tokenize

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
)

// Amount is a number of documents, the bytes of their text, and their tokens with delimiters.
type Amount struct {
	Docs   int64 `json:"docs"`
	Bytes  int64 `json:"bytes"`
	Tokens int64 `json:"tokens"`
}

func (a *Amount) add(bytes, tokens int) {
	a.Docs++
	a.Bytes += int64(bytes)
	a.Tokens += int64(tokens)
}

// Stats are the counts of a run.
type Stats struct {
	Tokenizer string `json:"tokenizer"`
	Amount
	// Empty is the number of documents that were dropped for having no tokens.
	Empty int64 `json:"empty"`
	jsonl.Counts
	// Broken is the number of decoded documents in which part of a character became U+FFFD.
	Broken int64 `json:"broken_utf8,omitempty"`
	// Sources go by "_source", or else by the input's base name.
	Sources map[string]*Amount `json:"sources"`
}

func (s *Stats) add(source string, bytes, tokens int) {
	if tokens == 0 {
		s.Empty++
		return
	}
	a := s.Sources[source]
	if a == nil {
		a = new(Amount)
		s.Sources[source] = a
	}
	a.add(bytes, tokens)
	s.Amount.add(bytes, tokens)
}

// String is the summary line.
func (s Stats) String() string {
	line := fmt.Sprintf("%s, %s of text, %s with %s", human.Plural(s.Docs, "document"), human.Size(s.Bytes), human.Plural(s.Tokens, "token"), s.Tokenizer)
	if s.Empty > 0 {
		line += fmt.Sprintf(", %s dropped as empty", human.Exact(s.Empty))
	}
	if s.Broken > 0 {
		line += fmt.Sprintf(", %s with part of a character replaced by U+FFFD", human.Exact(s.Broken))
	}
	return line + s.Counts.String()
}

// meter keeps the counts of a run, and reports its progress.
type meter struct {
	stats       Stats
	read, total int64
	callback    func(read, tokens int64)
}

func newMeter(ctx context.Context, opt *Options) meter {
	return meter{stats: Stats{Sources: map[string]*Amount{}}, total: store.TotalSize(ctx, opt.Files), callback: opt.Progress}
}

// count adds a batch from the input of that name, whose ids take width bytes.
func (m *meter) count(ctx context.Context, b *docs.Batch, name string, width int) {
	name = filepath.Base(name)
	for i := range b.Docs {
		d := &b.Docs[i]
		m.stats.add(cmp.Or(d.Source, name), d.TextBytes, len(d.IDs)/width)
	}
	m.stats.Add(b.Counts)
	m.read += int64(b.Size)
	progress.Send(ctx, progress.Report{Done: m.read, Total: m.total, Unit: "bytes", Note: human.Count(m.stats.Tokens) + " tokens"})
	if m.callback != nil {
		m.callback(m.read, m.stats.Tokens)
	}
}
