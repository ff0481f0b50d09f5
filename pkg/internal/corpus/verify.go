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
	for _, file := range c.AllFiles() {
		size += file.Bytes
	}
	return size
}

// Verify reads every file, on so many cores, and returns an error that names each bad one.
func (c *Corpus) Verify(ctx context.Context, jobs int, progress func(done int64)) error {
	v := &verifier{Corpus: c, ctx: ctx, progress: progress, parallel: jobs > 1, shardOf: map[string]manifest.Shard{}}
	for _, shard := range c.Shards {
		for _, name := range append(c.FileFormat().Sidecars(shard.Path), shard.Path) {
			v.shardOf[name] = shard
		}
		if shard.Mask != "" {
			v.shardOf[shard.Mask] = shard
		}
	}
	files := c.AllFiles()
	results := make([]error, len(files))
	var pool errgroup.Group
	pool.SetLimit(max(jobs, 1))
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		pool.Go(func() error {
			results[i] = v.check(files[i])
			return nil // A bad file is noted, and the rest are still checked.
		})
	}
	_ = pool.Wait()
	strays, err := formats.Strays(c.Dir, c.FileFormat(), c.Layout(), c.Paths())
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	faults := map[string]error{}
	for i, err := range results {
		if err != nil {
			faults[files[i].Path] = err
		}
	}
	if hasLabels := c.Masked || c.FileFormat().Rules().Table; len(faults) == 0 && hasLabels && v.trained.Load() != c.TrainedTokens() {
		faults[manifest.Name] = fmt.Errorf("it counts %d tokens that carry loss, and the files have %d", c.TrainedTokens(), v.trained.Load())
	}
	for _, name := range strays {
		faults[name] = errors.New("it is not in the manifest, and the trainer would load it; move it away")
	}
	if len(faults) == 0 {
		return nil
	}
	list := &faultList{heading: c.Dir + " is not whole; restore its files, or pack it again with --force:"}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		list.faults = append(list.faults, c.fault(name, faults[name]).Error())
	}
	return list
}

// faultList is the error of Verify.
type faultList struct {
	heading string
	faults  []string
}

func (l *faultList) Error() string { return l.heading + " " + strings.Join(l.faults, "; ") }

// Lines is how a tool prints it, with a file on each line.
func (l *faultList) Lines() []string {
	lines := []string{l.heading}
	for _, fault := range l.faults {
		lines = append(lines, "  "+fault)
	}
	return lines
}

// WhileVerifying runs read beside Verify, so that reading starts at once and
// still fails if a file is bad. read gets a context that ends on such a failure.
func (c *Corpus) WhileVerifying(ctx context.Context, read func(context.Context) error) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return read(ctx) })
	both.Go(func() error { return c.Verify(ctx, 1, func(int64) {}) })
	return both.Wait()
}

type verifier struct {
	*Corpus
	ctx      context.Context
	progress func(int64)
	parallel bool
	done     atomic.Int64
	trained  atomic.Int64              // the tokens with loss that mask files and tables hold
	shardOf  map[string]manifest.Shard // by its own name, and by those of its sidecars and its mask file
}

// check returns the first fault of a file.
func (v *verifier) check(f manifest.File) error {
	file, err := v.open(f)
	if err != nil {
		return err
	}
	defer file.Close()
	shard, hasShard := v.shardOf[f.Path]
	isShard := shard.Path == f.Path
	isMask := shard.Mask == f.Path
	rules := v.FileFormat().Rules()
	layout := v.Layout()
	if isMask {
		layout.Dtype = formats.Bool
		if !v.Holds(f, formats.Bool, shard.Tokens) {
			return fmt.Errorf("its size is not that of a mask of %d tokens", shard.Tokens)
		}
	}
	sum, err := v.hash(file, f.Bytes, func(at int64, p []byte) error {
		if !isShard && !isMask {
			return nil
		}
		return v.checkValues(shard.Tokens, layout.Dtype, at, p)
	})
	switch {
	case err != nil:
		return err
	case sum != f.SHA256:
		return errors.New("its SHA-256 is not the manifest's")
	case f.Path == manifest.IndexName:
		return v.checkTotals()
	case isShard && rules.Table:
		return v.checkTable(file, shard)
	case hasShard && (!isShard && !isMask || rules.Trailer):
		return v.FileFormat().Verify(layout, f.Path, io.NewSectionReader(file, 0, f.Bytes), shard.Tokens)
	}
	return nil
}

func (v *verifier) checkTable(file *os.File, shard manifest.Shard) error {
	reader, err := v.openTable(file, shard)
	if err != nil {
		return err
	}
	totals, err := reader.Verify(v.ctx, v.Tokenizer.MaxID, v.Row())
	v.trained.Add(totals.Trained)
	if err == nil && totals.Rows != shard.Rows {
		return fmt.Errorf("it has %d rows, and should have %d", totals.Rows, shard.Rows)
	}
	return err
}

// hashPiece is long enough to be worth a goroutine.
const hashPiece = 1 << 20

// hash returns the SHA-256 of a file, and shows each piece to inspect. One piece is
// read while the one before it is hashed, since a corpus is often one large file.
func (v *verifier) hash(file io.Reader, size int64, inspect func(at int64, p []byte) error) (string, error) {
	sum := sha256.New()
	var hashing sync.WaitGroup
	defer hashing.Wait()
	buffer, spare := make([]byte, min(size, hashPiece)), make([]byte, min(size, hashPiece))
	for at := int64(0); at < size && v.ctx.Err() == nil; at += hashPiece {
		piece := buffer[:min(hashPiece, size-at)]
		if _, err := io.ReadFull(file, piece); err != nil {
			return "", err
		}
		if err := inspect(at, piece); err != nil {
			return "", err
		}
		hashing.Wait()
		if v.parallel {
			hashing.Go(func() { sum.Write(piece) })
		} else {
			sum.Write(piece)
		}
		buffer, spare = spare, buffer
		v.progress(v.done.Add(int64(len(piece))))
	}
	hashing.Wait()
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// checkValues takes the bytes of a shard or a mask file from the offset at, in a piece that splits no id.
func (v *verifier) checkValues(tokens int64, dtype formats.Dtype, at int64, p []byte) error {
	header := v.FileFormat().Header(dtype, tokens)
	if at == 0 && !bytes.HasPrefix(p, header) {
		return fmt.Errorf("its header is not that of %d %s values", tokens, dtype)
	}
	start, width := int64(len(header)), dtype.Width()
	from, to := max(start, at), min(start+tokens*int64(width), at+int64(len(p)))
	if from >= to || v.FileFormat().Rules().Table {
		return nil
	}
	p = p[from-at : to-at]
	if dtype == formats.Bool {
		trained := bytes.Count(p, []byte{1})
		v.trained.Add(int64(trained))
		if trained+bytes.Count(p, []byte{0}) != len(p) {
			return errors.New("it holds a byte that is neither 0 nor 1")
		}
		return nil
	}
	if i := ids.FirstAbove(p, width, v.Tokenizer.MaxID); i >= 0 {
		return fmt.Errorf("token %d is the id %d, and the tokenizer ends at %d",
			(from-start)/int64(width)+int64(i), ids.At(p, width, i), v.Tokenizer.MaxID)
	}
	return nil
}

func (v *verifier) checkTotals() error {
	found := manifest.Manifest{TotalTokens: v.Padding, Sources: manifest.Tally{}, Splits: manifest.Tally{}}
	err := v.entries(v.ctx, func(d *index.Entry) error {
		found.Add(d.Source, d.Split, d.Tokens)
		return nil
	})
	switch {
	case err != nil:
		return cmp.Or(errors.Unwrap(err), err) // Verify names the file.
	case found.TotalDocs != v.TotalDocs || found.TotalTokens != v.TotalTokens || !maps.Equal(found.Sources, v.Sources) || !maps.Equal(found.Splits, v.Splits):
		return errors.New("its documents do not add up to the manifest's totals")
	}
	return nil
}
