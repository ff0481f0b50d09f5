// Package sift is siftjsonl: it judges each record alone, and says why it drops one.
package sift

import (
	"cmp"
	"context"
	"io"

	"tokpipe/internal/chunk"
	"tokpipe/internal/ordered"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/rejects"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
)

// Options are the choices of Run. Most are the flag of the same name.
type Options struct {
	// Files are read in turn; "-" is stdin.
	Files []string
	Read  jsonl.ReadOptions
	// Field is where a record has its document. Empty means "text".
	Field string

	// Rules is "gopher", "c4", "fineweb", the path of a YAML file, or empty for none.
	Rules string
	// Where are tests such as "int_score>=3", all of which a record must pass.
	Where []string
	// Models are fastText models, each as NAME=MODEL.
	Models []string
	// Lang are the labels of the model called "lang" that are kept.
	Lang []string
	// Decontaminate are JSONL files of benchmark items.
	Decontaminate []string
	// MaskPII replaces e-mail addresses and public IP addresses.
	MaskPII bool

	// Rejects, if not nil, gets the dropped records with their reasons.
	Rejects io.Writer
	// Annotate drops nothing, and adds to each record its reason and its measurements.
	Annotate bool

	Jobs int
	// Warn, if not nil, gets the warnings.
	Warn func(string)
}

// Check reports the mistakes in o that show without opening a file.
func (o *Options) Check() error {
	_, err := parseTests(o.Where)
	return cmp.Or(err, o.checkModels(), o.checkDecontaminate())
}

func (o *Options) textPath() rawjson.Path { return rawjson.ParsePath(cmp.Or(o.Field, "text")) }

// Run writes the records that pass to w. After an error, what it has written does not look finished.
func Run(ctx context.Context, w io.Writer, opt Options) (Stats, error) {
	stats := newStats(opt.Annotate)
	// The warnings are about the files that the options name. Under mixjsonl --cache, the survey has given them once for all chunks.
	link := chunk.From(ctx)
	if opt.Warn == nil || link.Is(chunk.One) || link.Is(chunk.Sample) {
		opt.Warn = func(string) {}
	}
	// These come before a model is downloaded.
	if err := cmp.Or(opt.Check(), store.Check(opt.Files...)); err != nil {
		return stats, err
	}
	// A failed run may leave a read blocked, so the input is let go through its context and not closed.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	plan, err := newPlan(ctx, &opt)
	if err != nil {
		return stats, err
	}
	defer plan.close()

	opt.Files, stats.EmptyFiles = store.WithoutEmpty(ctx, opt.Files)
	opt.Read.Jobs = opt.Jobs
	in, err := jsonl.Open(ctx, opt.Files, opt.Read)
	if err != nil {
		return stats, err
	}
	kept := jsonl.NewWriter(w)
	dropped := rejects.NewWriter(opt.Rejects)
	report := progress.Report{Total: store.TotalSize(ctx, opt.Files), Unit: "bytes"}
	workers := make([]*worker, max(opt.Jobs, 1))
	err = ordered.Map[job]{
		Workers: len(workers),
		Read:    func(j *job) error { return in.Claim(&j.lines) },
		Work: func(i int, j *job) {
			if workers[i] == nil {
				workers[i] = newWorker(plan, &opt)
			}
			workers[i].work(j)
		},
		Emit: func(j *job) error {
			defer j.trim()
			stats.add(&j.stats)
			report.Done += int64(j.size)
			progress.Send(ctx, report)
			return cmp.Or(dropped.WriteLines(j.dropped), kept.WriteLines(j.kept), kept.Flush(), j.err)
		},
	}.Run(ctx)
	if err = dropped.End(err); err != nil {
		return stats, err
	}
	return stats, kept.Close()
}
