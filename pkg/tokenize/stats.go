package tokenize

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
)

// Amount is a number of documents, the bytes of their text, and their tokens with delimiters.
type Amount struct {
	Docs   int64 `json:"docs"`
	Bytes  int64 `json:"bytes"`
	Tokens int64 `json:"tokens"`
	// Trained is how many of the tokens carry loss. It is 0 in a run without masks.
	Trained int64 `json:"trained_tokens,omitempty"`
}

func (a *Amount) add(other Amount) {
	a.Docs += other.Docs
	a.Bytes += other.Bytes
	a.Tokens += other.Tokens
	a.Trained += other.Trained
}

// Notes count what befell conversations.
type Notes struct {
	// Unmasked is the number of records that were left out, since they cannot be masked.
	Unmasked int64 `json:"unmaskable,omitempty"`
	// Spelled is the number in which a message spells a control token, which stayed text.
	Spelled int64 `json:"spell_control_tokens,omitempty"`
	// Dropped is the number of turns of which the template left out all or a part, such as the reasoning.
	Dropped int64 `json:"shortened_turns,omitempty"`
}

// Add adds other to n.
func (n *Notes) Add(other Notes) {
	n.Unmasked += other.Unmasked
	n.Spelled += other.Spelled
	n.Dropped += other.Dropped
}

// String is empty, or the notes as the tail of a summary line.
func (n Notes) String() (s string) {
	if n.Unmasked > 0 {
		s += fmt.Sprintf(", %s rejected for want of a mask", human.Exact(n.Unmasked))
	}
	if n.Spelled > 0 {
		s += fmt.Sprintf(", %s with a control token kept as text", human.Exact(n.Spelled))
	}
	if n.Dropped > 0 {
		s += fmt.Sprintf(", %s shortened by the template", human.Plural(n.Dropped, "turn"))
	}
	return s
}

// Stats are the counts of a run.
type Stats struct {
	Tokenizer string `json:"tokenizer"`
	Amount
	// Empty is the number of documents that were dropped for having no tokens.
	Empty int64 `json:"empty"`
	// DroppedChars were left out, since the tokenizer has no token for them.
	DroppedChars int64 `json:"dropped_characters,omitempty"`
	// EmptyFiles held no bytes, and were passed over.
	EmptyFiles int64 `json:"empty_files,omitempty"`
	jsonl.Counts
	// Broken is the number of decoded documents in which part of a character became U+FFFD.
	Broken int64 `json:"broken_utf8,omitempty"`
	// Masked is the number of documents that have a mask.
	Masked int64 `json:"masked_docs,omitempty"`
	Notes
	// Template is nil unless the records were conversations.
	Template *Template `json:"chat_template,omitempty"`
	// Sources go by "_source", or else by the input's base name.
	Sources map[string]*Amount `json:"sources"`
}

// Add adds to the Counts.
func (s *Stats) Add(other jsonl.Counts) { s.Counts.Add(other) }

// String is the summary line.
func (s Stats) String() string {
	line := fmt.Sprintf("%s, %s of text, %s with %s", human.Plural(s.Docs, "document"), human.Size(s.Bytes), human.Plural(s.Tokens, "token"), s.Tokenizer)
	if s.Masked > 0 {
		line += fmt.Sprintf(", %.1f%% trained", 100*float64(s.Trained)/float64(s.Tokens))
	}
	if s.Template != nil && s.Template.Date != "" {
		line += ", dated " + s.Template.Date
	}
	line += s.Notes.String()
	if s.Empty > 0 {
		line += fmt.Sprintf(", %s dropped as empty", human.Exact(s.Empty))
	}
	if s.Broken > 0 {
		line += fmt.Sprintf(", %s with part of a character replaced by U+FFFD", human.Exact(s.Broken))
	}
	return line + store.EmptyNote(s.EmptyFiles) + s.Counts.String()
}

// tally is the counts of one batch, which its worker makes.
type tally struct {
	Amount
	empty   int64
	masked  int64
	notes   Notes
	counts  jsonl.Counts
	read    int // bytes of input
	sources map[string]*Amount

	input string // the source of documents that name none
	// Most documents have the source of the one before, which saves a look-up.
	lastName string
	last     *Amount
}

// reset starts a batch from the input of that name.
func (t *tally) reset(input string) {
	if t.sources == nil {
		t.sources = map[string]*Amount{}
	}
	clear(t.sources)
	*t = tally{sources: t.sources, input: filepath.Base(input)}
}

func (t *tally) add(d *docs.Doc, tokens int) {
	if tokens == 0 {
		t.empty++
		return
	}
	if name := cmp.Or(d.Source, t.input); t.last == nil || name != t.lastName {
		if t.sources[name] == nil {
			t.sources[name] = new(Amount)
		}
		t.lastName, t.last = name, t.sources[name]
	}
	amount := Amount{Docs: 1, Bytes: int64(d.TextBytes), Tokens: int64(tokens), Trained: int64(mask.Count(d.Loss, tokens))}
	if len(d.Loss) > 0 {
		t.masked++
	}
	t.last.add(amount)
	t.Amount.add(amount)
}

// reportEvery keeps the wording of reports from holding up the output, which every batch has to wait for.
const reportEvery = 50 * time.Millisecond

// meter keeps the counts of a run, and reports its progress.
type meter struct {
	stats       Stats
	read, total int64
	callback    func(read, tokens int64)
	reported    time.Time
	unreported  bool
}

// newMeter also takes the empty files out of opt, and counts them.
func newMeter(ctx context.Context, opt *Options) meter {
	m := meter{stats: Stats{Sources: map[string]*Amount{}}, callback: opt.Progress}
	if opt.Text == nil {
		opt.Files, m.stats.EmptyFiles = store.WithoutEmpty(ctx, opt.Files)
		m.total = store.TotalSize(ctx, opt.Files)
	}
	return m
}

// add takes in the counts of a batch.
func (m *meter) add(ctx context.Context, t *tally) {
	for name, amount := range t.sources {
		if total := m.stats.Sources[name]; total != nil {
			total.add(*amount)
		} else {
			m.stats.Sources[name] = amount
		}
	}
	m.stats.add(t.Amount)
	m.stats.Empty += t.empty
	m.stats.Masked += t.masked
	m.stats.Notes.Add(t.notes)
	m.stats.Add(t.counts)
	m.read += int64(t.read)
	if m.callback != nil {
		m.callback(m.read, m.stats.Tokens)
	}
	m.unreported = true
	if time.Since(m.reported) >= reportEvery {
		m.report(ctx)
	}
}

// finish ends the counts of a run.
func (m *meter) finish(ctx context.Context) {
	m.report(ctx)
	if m.stats.Masked == 0 {
		m.stats.Trained = 0
		for _, amount := range m.stats.Sources {
			amount.Trained = 0
		}
	}
}

// report sends the progress, if there is any.
func (m *meter) report(ctx context.Context) {
	if m.unreported {
		m.unreported, m.reported = false, time.Now()
		progress.Send(ctx, progress.Report{Done: m.read, Total: m.total, Unit: "bytes", Note: human.Count(m.stats.Tokens) + " tokens"})
	}
}
