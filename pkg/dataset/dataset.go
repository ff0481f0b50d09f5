// Package dataset streams datasets as JSONL records.
package dataset

import (
	"context"
	"io"

	"tokpipe/internal/human"
	"tokpipe/internal/ordered"
	"tokpipe/pkg/jsonl"
)

// Stats counts a run.
type Stats struct {
	Records int64 `json:"records"`
}

func (s Stats) String() string { return human.Plural(s.Records, "record") }

// Run writes the records of local JSONL files to w.
func Run(ctx context.Context, w io.Writer, paths []string, jobs int, opt jsonl.ReadOptions) (stats Stats, err error) {
	in, err := jsonl.Open(ctx, paths, opt)
	if err != nil {
		return stats, err
	}
	type job struct {
		batch jsonl.Batch
		out   []byte
		n     int64
		err   error
	}
	out, scanners := jsonl.NewWriter(w), make([]jsonl.Scanner, jobs)
	err = ordered.Map[job]{
		Workers: jobs,
		Read:    func(j *job) error { return in.Next(&j.batch) },
		Work: func(worker int, j *job) {
			j.out, j.n, scanners[worker].NoText = j.out[:0], 0, true
			_, j.err = scanners[worker].Scan(&j.batch, func(r *jsonl.Record) error {
				j.out = append(append(j.out, r.Line...), '\n')
				j.n++
				return nil
			})
		},
		Emit: func(j *job) error {
			stats.Records += j.n
			_ = out.WriteLines(j.out)
			if err := out.Flush(); err != nil {
				return err
			}
			return j.err
		},
	}.Run(ctx)
	if err != nil {
		return stats, err
	}
	return stats, out.Close()
}
