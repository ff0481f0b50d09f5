package shard

import (
	"context"

	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/progress"
)

// Verify checks the corpus in dir: sizes, checksums, headers, indexes, the
// range of the ids and the totals. Its error names each bad file. Progress is in bytes.
func Verify(ctx context.Context, dir string, jobs int, p Progress) (Stats, error) {
	c, err := corpus.Open(dir)
	if err != nil {
		return Stats{}, err
	}
	size := c.Size()
	return statsOf("verified", c.Manifest), c.Verify(ctx, jobs, func(done int64) {
		p.send(ctx, progress.Report{Done: done, Total: size, Unit: "bytes"})
	})
}
