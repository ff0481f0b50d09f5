package train

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
)

// Report is the outcome of Audit.
type Report struct {
	// BuiltIn says that there was no input, and samples were used.
	BuiltIn    bool       `json:"built_in"`
	Tokenizers []Findings `json:"tokenizers"`
	// EmptyFiles held no bytes, and were passed over.
	EmptyFiles int64 `json:"empty_files,omitempty"`
	jsonl.Counts
}

// Findings are about one tokenizer.
type Findings struct {
	Name      string `json:"name"`
	SHA256    string `json:"sha256"`
	VocabSize int    `json:"vocab_size"`
	// UsedTokens of the vocabulary occur in the text, and Coverage is their share of it.
	UsedTokens int     `json:"used_tokens"`
	Coverage   float64 `json:"coverage"`
	// Reach is nil for a model that has no merges to judge it by.
	Reach    *Reach `json:"reach,omitempty"`
	Specials Checks `json:"specials"`
	Words    Checks `json:"reserved_words"`
	// Sources are in the order of their first documents.
	Sources []Usage `json:"sources"`
	Total   Usage   `json:"total"`
	// Failures has a sentence for each failed check.
	Failures []string `json:"failures"`

	firstAltered string
}

// Checks counts the tokens that were tried as one id, and those that failed.
type Checks struct {
	Checked int `json:"checked"`
	Failed  int `json:"failed"`
}

// Usage is what one source costs.
type Usage struct {
	Name  string `json:"name"`
	Docs  int64  `json:"docs"`
	Bytes int64  `json:"bytes"`
	// Words are the runs between whitespace.
	Words   int64 `json:"words"`
	Tokens  int64 `json:"tokens"`
	Unknown int64 `json:"unknown_tokens"`
	// Altered documents did not survive a round trip.
	Altered       int64   `json:"altered_docs"`
	TokensPerWord float64 `json:"tokens_per_word"`
	BytesPerToken float64 `json:"bytes_per_token"`
	Target        float64 `json:"target,omitempty"`
	OverTarget    bool    `json:"over_target,omitempty"`
}

func (u *Usage) add(doc auditDoc, r docResult) {
	u.Docs++
	u.Bytes += int64(doc.end - doc.start)
	u.Words += doc.words
	u.Tokens += r.tokens
	u.Unknown += r.unknown
	if r.difference != "" {
		u.Altered++
	}
}

func (u *Usage) divide() {
	u.TokensPerWord, u.BytesPerToken = ratio(u.Tokens, u.Words), ratio(u.Bytes, u.Tokens)
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// Err is nil if every check passed. A missed target is not a failed check.
func (r Report) Err() error {
	var failed []string
	for _, f := range r.Tokenizers {
		if len(f.Failures) > 0 {
			failed = append(failed, fmt.Sprintf("%s failed %s, first: %s", f.Name, human.Plural(int64(len(f.Failures)), "check"), f.Failures[0]))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return errors.New(strings.Join(failed, "; "))
}

// String is the summary line.
func (r Report) String() string {
	if len(r.Tokenizers) == 0 {
		return "nothing audited"
	}
	noun := "document"
	if r.BuiltIn {
		noun = "built-in sample"
	}
	line := fmt.Sprintf("audited %s on %s", human.Plural(int64(len(r.Tokenizers)), "tokenizer"), human.Plural(r.Tokenizers[0].Total.Docs, noun))
	return line + store.EmptyNote(r.EmptyFiles) + r.Counts.String()
}

// Table is the report for people, with a column for each tokenizer.
func (r Report) Table() string {
	if len(r.Tokenizers) == 0 {
		return ""
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(label string, cell func(f *Findings) string) {
		cells := []string{label}
		for i := range r.Tokenizers {
			cells = append(cells, cell(&r.Tokenizers[i]))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	outOf := func(all, failed int64, verdict string) string {
		if all == 0 {
			return "none"
		}
		return fmt.Sprintf("%s of %s %s", human.Exact(all-failed), human.Exact(all), verdict)
	}
	row("", func(f *Findings) string { return printable(f.Name) })
	row("vocabulary", func(f *Findings) string { return human.Exact(int64(f.VocabSize)) })
	row("used by the text", func(f *Findings) string {
		return fmt.Sprintf("%s (%.1f%%)", human.Exact(int64(f.UsedTokens)), 100*f.Coverage)
	})
	if slices.ContainsFunc(r.Tokenizers, func(f Findings) bool { return f.Reach != nil && *f.Reach != Reach{} }) {
		row("unreachable tokens", func(f *Findings) string { return f.Reach.cell() })
	}
	row("special tokens", func(f *Findings) string { return outOf(int64(f.Specials.Checked), int64(f.Specials.Failed), "one id") })
	row("reserved words", func(f *Findings) string { return outOf(int64(f.Words.Checked), int64(f.Words.Failed), "one id") })
	row("tokens", func(f *Findings) string { return human.Exact(f.Total.Tokens) })
	row("unknown tokens", func(f *Findings) string { return human.Exact(f.Total.Unknown) })
	row("round trip", func(f *Findings) string { return outOf(f.Total.Docs, f.Total.Altered, "exact") })
	bySource := func(title string, cell func(u *Usage) string) {
		row(title, func(f *Findings) string { return cell(&f.Total) })
		for s, source := range r.Tokenizers[0].Sources {
			row("  "+printable(source.Name), func(f *Findings) string { return cell(&f.Sources[s]) })
		}
	}
	bySource("tokens per word", (*Usage).againstTarget)
	bySource("bytes per token", func(u *Usage) string { return fmt.Sprintf("%.2f", u.BytesPerToken) })
	row("result", func(f *Findings) string {
		if len(f.Failures) > 0 {
			return "FAILED"
		}
		return "passed"
	})
	_ = w.Flush() // into memory
	for _, f := range r.Tokenizers {
		for _, failure := range f.Failures {
			fmt.Fprintf(&text, "%s: %s\n", printable(f.Name), failure)
		}
	}
	return text.String()
}

func (u *Usage) againstTarget() string {
	switch {
	case u.OverTarget:
		return fmt.Sprintf("%.2f (over %g)", u.TokensPerWord, u.Target)
	case u.Target > 0:
		return fmt.Sprintf("%.2f (target %g)", u.TokensPerWord, u.Target)
	}
	return fmt.Sprintf("%.2f", u.TokensPerWord)
}

// printable keeps a name from the data on its line, and away from the terminal's controls.
func printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Sprintf("%q", name)
	}
	return name
}
