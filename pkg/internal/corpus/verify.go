package corpus

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/ids"
)

// Size is the bytes that Verify reads.
func (c *Corpus) Size() (size int64) {
	for _, shard := range c.Shards {
		size += shard.Bytes
	}
	for _, file := range c.Files {
		size += file.Bytes
	}
	return size
}

// Verify reads every file, on so many cores, and returns an error that names each bad one.
func (c *Corpus) Verify(ctx context.Context, jobs int, progress func(done int64)) error {
	v := &verifier{Corpus: c, ctx: ctx, jobs: max(jobs, 1), progress: progress, faults: map[string]error{}}
	v.each(len(c.Shards), func(i int) { v.note(c.Shards[i].Path, v.checkShard(c.Shards[i])) })
	v.each(len(c.Files), func(i int) { v.note(c.Files[i].Path, v.scan(c.Files[i], nil)) })
	v.each(len(c.Shards), func(i int) {
		if f := c.Trainer().Verify(os.DirFS(c.Dir), c.Layout(), c.Shards[i].Path, c.Shards[i].Tokens); f != nil {
			v.note(f.Path, errors.New(f.Problem))
		}
	})
	v.note(manifest.IndexName, v.checkTotals())
	strays, err := formats.Strays(c.Dir, c.Trainer(), c.Layout(), c.Paths())
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	for _, name := range strays {
		v.note(name, errors.New("it is not in the manifest, and the trainer would load it; move it away"))
	}
	if len(v.faults) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(v.faults)) {
		fmt.Fprintf(&lines, "\n  %v", v.faults[name])
	}
	return fmt.Errorf("%s is not whole; restore its files, or pack it again with --force:%s", c.Dir, &lines)
}

// WhileVerifying runs read beside Verify, so that reading starts at once and
// still fails if a file is bad. read gets a context that ends on such a failure.
func (c *Corpus) WhileVerifying(ctx context.Context, read func(context.Context) error) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return read(ctx) })
	both.Go(func() error { return c.Verify(ctx, 1, nil) })
	return both.Wait()
}

type verifier struct {
	*Corpus
	ctx      context.Context
	jobs     int
	progress func(int64)
	done     atomic.Int64

	mu     sync.Mutex
	faults map[string]error // the first of each file
}

func (v *verifier) each(n int, check func(i int)) {
	var pool errgroup.Group
	pool.SetLimit(v.jobs)
	for i := 0; i < n && v.ctx.Err() == nil; i++ {
		pool.Go(func() error {
			check(i)
			return nil // A bad file is noted, and the rest are still checked.
		})
	}
	_ = pool.Wait()
}

func (v *verifier) note(name string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil && v.faults[name] == nil {
		v.faults[name] = v.fault(name, err)
	}
}

// scan checks a file's size and checksum. see gets its bytes, in pieces that split no id.
func (v *verifier) scan(f manifest.File, see func(at int64, p []byte)) error {
	file, err := v.open(f)
	if err != nil {
		return err
	}
	defer file.Close()
	sum, buf := sha256.New(), make([]byte, min(f.Bytes, readAhead))
	for at := int64(0); at < f.Bytes && v.ctx.Err() == nil; at += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), f.Bytes-at)]
		if _, err := io.ReadFull(file, buf); err != nil {
			return err
		}
		sum.Write(buf)
		if see != nil {
			see(at, buf)
		}
		done := v.done.Add(int64(len(buf)))
		if v.progress != nil {
			v.progress(done)
		}
	}
	if hex.EncodeToString(sum.Sum(nil)) != f.SHA256 {
		return errors.New("its SHA-256 is not the manifest's")
	}
	return nil
}

func (v *verifier) checkShard(shard manifest.Shard) error {
	header, width := v.Trainer().Header(v.Dtype, shard.Tokens), v.Dtype.Width()
	start := int64(len(header))
	end := start + shard.Tokens*int64(width)
	var problem error
	err := v.scan(shard.File, func(at int64, p []byte) {
		if at == 0 && !bytes.HasPrefix(p, header) {
			problem = fmt.Errorf("its header is not that of %d %s ids", shard.Tokens, v.Dtype)
		}
		from, to := max(start, at), min(end, at+int64(len(p)))
		if problem != nil || from >= to {
			return
		}
		p = p[from-at : to-at]
		if i := ids.FirstAbove(p, width, v.Tokenizer.MaxID); i >= 0 {
			problem = fmt.Errorf("token %d is the id %d, and the tokenizer ends at %d",
				(from-start)/int64(width)+int64(i), ids.At(p, width, i), v.Tokenizer.MaxID)
		}
	})
	return cmp.Or(problem, err)
}

func (v *verifier) checkTotals() error {
	if v.faults[manifest.IndexName] != nil {
		return nil
	}
	sources, splits := manifest.Tally{}, manifest.Tally{}
	var docs, tokens int64
	err := v.entries(v.ctx, func(d *index.Entry) error {
		sources.Add(d.Source, d.Tokens)
		splits.Add(manifest.Splits[d.Split], d.Tokens)
		docs, tokens = docs+1, tokens+d.Tokens
		return nil
	})
	switch {
	case err != nil:
		return cmp.Or(errors.Unwrap(err), err) // note names the file
	case docs != v.TotalDocs || tokens+v.Padding != v.TotalTokens || !maps.Equal(sources, v.Sources) || !maps.Equal(splits, v.Splits):
		return errors.New("its documents do not add up to the manifest's totals")
	}
	return nil
}
