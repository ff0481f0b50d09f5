package tokenize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"tokpipe/internal/ordered"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
)

// coded is a document on its way back to a record.
type coded struct {
	ids    []uint32 // without the delimiters that encoding added
	tokens int      // with them
	source string
	// open is the rest of its record, without the closing brace. It may be empty.
	open []byte
	// line is its place in JSONL, or 0.
	line      int64
	textBytes int
}

type decodeJob struct {
	docs   []coded
	size   int // of the input
	counts jsonl.Counts
	out    []byte
	broken int64
	err    error // what stopped the job after docs
}

// Decoding says how to get the tokenizer for each kind of input.
type Decoding struct {
	// Load gets the name in a token stream's header, or "" for ids that have no header.
	Load func(name string) (*tokenizer.Tokenizer, error)
	// Rules say which delimiters were added to ids that have no header.
	Rules Rules
}

// Decode turns token streams, records with "ids" or raw ids back into records,
// without the delimiters that Run added.
func Decode(ctx context.Context, w io.Writer, how Decoding, opt Options) (Stats, error) {
	d := decoder{how: how, opt: opt, records: jsonl.NewWriter(w), stats: Stats{Sources: map[string]*Amount{}}}
	err := store.Check(opt.Files...)
	for _, path := range opt.Files {
		if err == nil {
			err = d.decodeFile(ctx, path)
		}
	}
	if err == nil {
		err = d.records.Close()
	}
	return d.stats, err
}

type decoder struct {
	how     Decoding
	opt     Options
	records *jsonl.Writer
	stats   Stats
	read    int64

	t        *tokenizer.Tokenizer
	specials map[uint32]string
	scheme   *Scheme // for ids that have no header
}

func (d *decoder) use(t *tokenizer.Tokenizer) {
	d.t, d.stats.Tokenizer, d.specials = t, t.Name(), map[uint32]string{}
	for _, token := range t.AddedTokens() {
		if token.Special {
			d.specials[token.ID] = token.Content
		}
	}
}

func (d *decoder) decodeFile(ctx context.Context, path string) error {
	in, err := store.Open(ctx, path, nil)
	if err != nil {
		return err
	}
	defer in.Close()
	fill, err := d.open(in)
	if err != nil {
		return err
	}
	return ordered.Map[decodeJob]{
		Workers: d.opt.Jobs,
		Read: func(j *decodeJob) error {
			*j = decodeJob{docs: j.docs[:0], out: j.out[:0]}
			return fill(j)
		},
		Work: func(_ int, j *decodeJob) { d.render(j, in.Name) },
		Emit: func(j *decodeJob) error {
			for _, c := range j.docs {
				d.stats.add(cmp.Or(c.source, filepath.Base(in.Name)), c.textBytes, c.tokens)
			}
			d.stats.Counts.Add(j.counts)
			d.stats.Broken += j.broken
			if d.read += int64(j.size); d.opt.Progress != nil {
				d.opt.Progress(d.read, d.stats.Tokens)
			}
			return cmp.Or(d.records.WriteLines(j.out), d.records.Flush(), j.err)
		},
	}.Run(ctx)
}

func (d *decoder) render(j *decodeJob, name string) {
	var text []byte
	for i := range j.docs {
		c := &j.docs[i]
		if len(c.ids) == 0 {
			c.tokens = 0
			continue
		}
		var err error
		if text, err = d.t.Decode(text[:0], c.ids); err != nil {
			if c.line > 0 {
				name = fmt.Sprintf("%s:%d", name, c.line)
			}
			j.docs, j.err = j.docs[:i], fmt.Errorf("%s: %w; give the -t and --dtype that made these ids", name, err)
			return
		}
		if !utf8.Valid(text) {
			text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
			j.broken++
		}
		c.textBytes = len(text)
		j.out = d.appendRecord(j.out, c, text)
	}
}

func (d *decoder) appendRecord(dst []byte, c *coded, text []byte) []byte {
	if dst = append(dst, c.open...); len(c.open) == 0 {
		dst = append(dst, '{')
	}
	dst = jsonl.AppendString(jsonl.AppendKey(dst, cmp.Or(d.opt.Field, "text")), text)
	if c.source != "" {
		dst = jsonl.AppendString(jsonl.AppendKey(dst, "_source"), c.source)
	}
	// Mark the control ids, so that the record encodes to them again.
	var tags []string
	for _, id := range c.ids {
		if tag, ok := d.specials[id]; ok && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if len(tags) > 0 {
		dst = append(jsonl.AppendKey(dst, "_special"), '[')
		for _, tag := range tags {
			dst = append(jsonl.AppendString(dst, tag), ',')
		}
		dst[len(dst)-1] = ']'
	}
	return append(dst, "}\n"...)
}
