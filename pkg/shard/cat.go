package shard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/tokstream"
)

// CatOptions choose documents.
type CatOptions struct {
	// Split is "train", "val", or empty for both.
	Split string
	// Doc, if not nil, is the one document wanted, from 0 within Split.
	Doc      *int64
	Progress Progress
}

// Cat writes the corpus in dir to w as a token stream, without padding. Unless
// one document is asked for, the stream gets its end record only if the corpus verifies.
func Cat(ctx context.Context, w io.Writer, dir string, opt CatOptions) (Stats, error) {
	c, err := corpus.Open(dir)
	if err != nil {
		return Stats{}, err
	}
	have, wanted := Count{Docs: c.TotalDocs, Tokens: c.TotalTokens - c.Padding}, slices.Index(manifest.Splits[:], opt.Split)
	if opt.Split != "" {
		if have = c.Splits[opt.Split]; have.Docs == 0 {
			return Stats{}, fmt.Errorf("%s has no %s split", dir, opt.Split)
		}
	}
	if opt.Doc != nil && (*opt.Doc < 0 || *opt.Doc >= have.Docs) {
		return Stats{}, fmt.Errorf("%s: there is no document %d among %s, which count from 0", dir, *opt.Doc, human.Exact(have.Docs))
	}
	stream, err := tokstream.NewWriter(w, c.Tokenizer)
	if err != nil {
		return Stats{}, err
	}
	read := manifest.Manifest{Format: c.Format, Dtype: c.Dtype, Sources: manifest.Tally{}, Splits: manifest.Tally{}}
	count, number := opt.Progress.counter(ctx, have.Tokens), int64(-1)
	keep := func(split int) bool {
		if wanted >= 0 && split != wanted {
			return false
		}
		number++
		return opt.Doc == nil || number == *opt.Doc
	}
	write := func(d *docs.Doc, split int) error {
		tokens := len(d.IDs) / c.Tokenizer.Width
		count(tokens)
		read.Add(d.Source, split, int64(tokens))
		if err := stream.Write(d.Doc); err != nil || opt.Doc == nil {
			return err
		}
		return errFound
	}
	copyDocs := func(ctx context.Context) error { return c.Docs(ctx, keep, write) }
	if opt.Doc == nil {
		err = c.WhileVerifying(ctx, copyDocs)
	} else {
		err = copyDocs(ctx)
	}
	if err == nil || errors.Is(err, errFound) {
		err = stream.Close()
	}
	return statsOf("read", &read), err
}

var errFound = errors.New("found")
