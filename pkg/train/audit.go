package train

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/ordered"
	"tokpipe/internal/pipe"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
	"tokpipe/pkg/tokenizer"
)

//go:embed samples.jsonl
var samples []byte

// Subject is a tokenizer to audit, and what to call it.
type Subject struct {
	Name      string
	Tokenizer *tokenizer.Tokenizer
}

// AuditOptions say what is expected of the tokenizers.
type AuditOptions struct {
	// Specials and Words must each be one id, as must every added token of the tokenizer's own.
	Specials, Words []string
	// Targets are tokens per word by source. A file's name counts with or without its extension.
	Targets map[string]float64
	// Tolerance is how far over its target a source may be without a warning.
	Tolerance float64

	// Field is where a record's document is. Empty means "text".
	Field string
	Read  jsonl.ReadOptions
	Jobs  int
	// Progress is told the bytes read so far, and how many there are or else 0.
	// Audit sends the same to package progress, which is the general way to listen.
	Progress func(done, total int64)
	Warn     func(string)
}

// Audit encodes and decodes the records at paths with each subject. With no
// paths it reads stdin, or samples in several languages if that has nothing.
// A failed check is not an error here: see Report.Err.
func Audit(ctx context.Context, subjects []Subject, paths []string, opt AuditOptions) (Report, error) {
	if opt.Warn == nil {
		opt.Warn = func(string) {}
	}
	a := &audit{AuditOptions: opt, subjects: subjects, sources: map[string]int{}}
	a.Jobs = max(a.Jobs, 1)
	a.Read.Jobs = a.Jobs
	paths, a.report.EmptyFiles = store.WithoutEmpty(ctx, paths)
	reader, err := a.open(ctx, paths)
	if err != nil {
		return Report{}, err
	}
	for _, s := range subjects {
		f := Findings{Name: s.Name, SHA256: s.Tokenizer.SHA256(), VocabSize: s.Tokenizer.VocabSize(), Reach: measureReach(s.Tokenizer)}
		a.report.Tokenizers = append(a.report.Tokenizers, f)
	}
	auditors := make([]*auditor, a.Jobs)
	read := progress.Report{Total: store.TotalSize(ctx, paths), Unit: "bytes"}
	err = ordered.Map[auditJob]{
		Workers: a.Jobs,
		Read:    func(j *auditJob) error { return reader.Next(&j.batch) },
		Work: func(i int, j *auditJob) {
			if auditors[i] == nil {
				auditors[i] = newAuditor(subjects, a.Field)
			}
			j.err = auditors[i].measure(j)
		},
		Emit: func(j *auditJob) error {
			read.Done += int64(j.batch.Size())
			progress.Send(ctx, read)
			if a.Progress != nil {
				a.Progress(read.Done, read.Total)
			}
			if j.err == nil {
				a.add(j)
			}
			return j.err
		},
	}.Run(ctx)
	if err != nil {
		return Report{}, err
	}
	if len(a.sources) == 0 {
		return Report{}, fmt.Errorf("the input has no documents to audit on%v", a.report.Counts)
	}
	for i := range subjects {
		a.finish(i, slices.DeleteFunc(slices.Clone(auditors), func(w *auditor) bool { return w == nil }))
	}
	a.applyTargets()
	return a.report, nil
}

type audit struct {
	AuditOptions
	subjects []Subject
	sources  map[string]int // places in Findings.Sources
	report   Report
}

func (a *audit) open(ctx context.Context, paths []string) (*jsonl.Reader, error) {
	if len(paths) > 0 {
		return jsonl.Open(ctx, paths, a.Read)
	}
	stdin, err := store.Open(ctx, "-", a.Read.Stdin)
	if err == nil {
		var head []byte
		if head, err = stdin.Peek(1); len(head) > 0 {
			return jsonl.NewReader(stdin, stdin.Name, a.Read), nil
		}
	}
	if err != nil && !errors.Is(err, store.ErrTerminal) {
		return nil, err
	}
	if pipe.Is(os.Stdin) {
		a.Warn("nothing came on stdin, so the built-in samples are used; name - as the input to make this an error")
	}
	a.report.BuiltIn, a.Field = true, ""
	return jsonl.NewReader(bytes.NewReader(samples), "samples", jsonl.ReadOptions{}), nil
}

func (a *audit) add(j *auditJob) {
	a.report.Add(j.counts)
	for d, doc := range j.docs {
		name := cmp.Or(doc.source, strings.ToValidUTF8(filepath.Base(j.batch.Name), "\uFFFD"))
		place, known := a.sources[name]
		if !known {
			place, a.sources[name] = len(a.sources), len(a.sources)
		}
		for i := range a.report.Tokenizers {
			f, result := &a.report.Tokenizers[i], j.results[i][d]
			if !known {
				f.Sources = append(f.Sources, Usage{Name: name})
			}
			f.Sources[place].add(doc, result)
			f.Total.add(doc, result)
			if result.difference != "" && f.firstAltered == "" {
				f.firstAltered = fmt.Sprintf("%s:%d, where %s", j.batch.Name, doc.line, result.difference)
			}
		}
	}
}

func (a *audit) finish(i int, auditors []*auditor) {
	f, t := &a.report.Tokenizers[i], a.subjects[i].Tokenizer
	for id := range t.MaxID() + 1 {
		if slices.ContainsFunc(auditors, func(w *auditor) bool { return w.probes[i].used[id] }) {
			f.UsedTokens++
		}
	}
	f.Coverage = ratio(int64(f.UsedTokens), int64(f.VocabSize))
	f.Total.Name = "total"
	f.Total.divide()
	for s := range f.Sources {
		f.Sources[s].divide()
	}

	f.Failures = []string{}
	a.checkReserved(f, &auditors[0].probes[i])
	if n := f.Total.Unknown; n > 0 {
		f.Failures = append(f.Failures, "the text gives "+human.Plural(n, "unknown token"))
	}
	if n := f.Total.Altered; n > 0 {
		f.Failures = append(f.Failures, fmt.Sprintf("a round trip alters %s, first %s", human.Plural(n, "document"), f.firstAltered))
	}
}

// checkReserved tries each special token and reserved word alone.
func (a *audit) checkReserved(f *Findings, p *probe) {
	isSpecial := map[string]bool{}
	for _, token := range p.t.AddedTokens() {
		isSpecial[token.Content] = token.Special
	}
	wantSpecial := maps.Clone(isSpecial)
	for _, word := range a.Words {
		wantSpecial[word] = false
	}
	for _, special := range a.Specials {
		wantSpecial[special] = true
	}
	for _, token := range slices.Sorted(maps.Keys(wantSpecial)) {
		special, kind, tally := wantSpecial[token], "reserved word", &f.Words
		if special {
			kind, tally = "special token", &f.Specials
		}
		problem := p.tryAlone(token, special)
		if problem == "" && special && !isSpecial[token] {
			problem = "is an ordinary token"
		}
		tally.Checked++
		if problem != "" {
			tally.Failed++
			f.Failures = append(f.Failures, fmt.Sprintf("the %s %q %s", kind, token, problem))
		}
	}
}

func (a *audit) applyTargets() {
	for _, name := range slices.Sorted(maps.Keys(a.Targets)) {
		_, exact := a.sources[name]
		found := false
		for i := range a.report.Tokenizers {
			f := &a.report.Tokenizers[i]
			for s := range f.Sources {
				u := &f.Sources[s]
				lacksExtension := !exact && strings.HasPrefix(u.Name, name+".")
				if u.Name != name && !lacksExtension {
					continue
				}
				found, u.Target = true, a.Targets[name]
				// The margin keeps 2.1 from being over 1.8 + 0.3.
				u.OverTarget = u.TokensPerWord > u.Target+a.Tolerance+1e-9
				if u.OverTarget {
					a.Warn(fmt.Sprintf("%s takes %.2f tokens per word of %s, against a target of %g", f.Name, u.TokensPerWord, u.Name, u.Target))
				}
			}
		}
		if !found {
			sources := slices.Sorted(maps.Keys(a.sources))
			a.Warn(fmt.Sprintf("there is a target for %q, but the sources are %s%s", name, someOf(sources), human.Suggest(name, sources)))
		}
	}
}
