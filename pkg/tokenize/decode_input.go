package tokenize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokstream"
)

// A filler reads the next documents of one input into a job, or returns io.EOF.
type filler func(*decodeJob) error

// open tells the three kinds of input apart by their first bytes.
func (d *decoder) open(in *store.Reader) (filler, error) {
	head, err := in.Peek(tokstream.MagicLength)
	if err != nil {
		return nil, err
	}
	var slice part.Part
	if !in.IsStream() {
		slice = d.opt.Read.Part
	}
	if tokstream.IsStream(head) {
		fill, err := d.openStream(in)
		return sliced(fill, slice), err
	}
	if d.scheme == nil {
		t, err := d.how.Load("")
		if err != nil {
			return nil, err
		}
		if d.scheme, err = NewScheme(t, d.how.Rules); err != nil {
			return nil, err
		}
	}
	d.use(d.scheme.t)
	if len(head) > 0 && (d.opt.DType != "" || !startsText(in, head)) {
		fill, err := d.openRaw(in)
		return sliced(fill, slice), err
	}
	read := d.opt.Read
	read.Part = slice
	return d.openRecords(jsonl.NewReader(in, in.Name, read)), nil
}

// startsText reports whether in is text, as ids never are for long.
func startsText(in *store.Reader, head []byte) bool {
	if bytes.HasPrefix(head, []byte(`{"`)) || bytes.HasPrefix(head, []byte("\xff\xfe{\x00")) {
		return true
	}
	const enough = 256
	head, _ = in.Peek(enough)
	for at := 0; at < min(len(head), enough-utf8.UTFMax); {
		r, size := utf8.DecodeRune(head[at:])
		if r == utf8.RuneError || r < ' ' && r != '\t' && r != '\r' && r != '\n' {
			return false
		}
		at += size
	}
	return true
}

func sliced(fill filler, slice part.Part) filler {
	index := int64(-1)
	return func(j *decodeJob) error {
		err := fill(j)
		j.docs = slices.DeleteFunc(j.docs, func(coded) bool { index++; return !slice.Has(index) })
		return err
	}
}

// strip returns a document without the delimiters that h says were added.
func strip(h *tokstream.Header, ids []uint32, ownEOS bool) coded {
	c := coded{tokens: len(ids)}
	if h.AddedBOS && len(ids) > 0 && int64(ids[0]) == h.BOS {
		ids = ids[1:]
	}
	if h.AddedEOS && !ownEOS && len(ids) > 0 && int64(ids[len(ids)-1]) == h.EOS {
		ids = ids[:len(ids)-1]
	}
	c.ids = ids
	return c
}

func (d *decoder) openStream(in *store.Reader) (filler, error) {
	stream, err := tokstream.NewReader(in, in.Name)
	if err != nil {
		return nil, err
	}
	h := stream.Header()
	if d.t == nil || d.t.SHA256() != h.SHA256 {
		t, err := d.how.Load(h.Tokenizer)
		if err != nil {
			return nil, fmt.Errorf("%s was made with %s; name that tokenizer with -t: %w", in.Name, h.Tokenizer, err)
		}
		if t.SHA256() != h.SHA256 {
			return nil, fmt.Errorf("%s was made with %s (%.12s), and %s (%.12s) is another tokenizer; name the right one with -t",
				in.Name, h.Tokenizer, h.SHA256, t.Name(), t.SHA256())
		}
		d.use(t)
	}
	var block tokstream.Block
	return func(j *decodeJob) error {
		if err := stream.Next(&block); err != nil {
			return err
		}
		for _, doc := range block.Docs {
			c := strip(&h, tokstream.ParseIDs(nil, doc.IDs, h.Width), doc.OwnEOS)
			c.source = doc.Source
			j.docs, j.size = append(j.docs, c), j.size+len(doc.IDs)
		}
		return nil
	}, nil
}

func (d *decoder) openRecords(reader *jsonl.Reader) filler {
	h, field := &d.scheme.header, cmp.Or(d.opt.Field, "text")
	replaced := append([]string{field, "_source", "_special"}, idFields...)
	scanner := jsonl.Scanner{NoText: true}
	var batch jsonl.Batch
	return func(j *decodeJob) error {
		if err := reader.Next(&batch); err != nil {
			return err
		}
		j.size = batch.Size()
		j.counts, j.err = scanner.Scan(&batch, func(r *jsonl.Record) error {
			ids, err := parseIDs(r.Get("ids"), h.MaxID)
			if err != nil {
				return jsonl.Bad(err)
			}
			c := strip(h, ids, d.hasOwnEOS(r, field))
			c.source, c.open, c.line = r.Source, r.AppendOpen(nil, replaced...), r.Number
			j.docs = append(j.docs, c)
			return nil
		})
		return nil
	}
}

// hasOwnEOS reports whether a record still shows that its text ended with the control id for EOS.
func (d *decoder) hasOwnEOS(r *jsonl.Record, field string) bool {
	eos, isSpecial := d.specials[uint32(d.scheme.header.EOS)]
	marked, text := d.scheme.specials(r), r.Lookup(field)
	return isSpecial && (marked.All || slices.Contains(marked.Tokens, eos)) &&
		len(text) > 0 && text[0] == '"' && bytes.HasSuffix(jsonl.AppendUnquoted(nil, text), []byte(eos))
}

func parseIDs(list []byte, maxID uint32) (ids []uint32, err error) {
	if len(list) == 0 || list[0] != '[' {
		return nil, errors.New(`the record has no list of "ids" (make one with tokenize --to jsonl, or pass --skip-bad)`)
	}
	for element := range jsonl.Elements(list) {
		id, err := strconv.ParseUint(string(element), 10, 32)
		if err != nil || id > uint64(maxID) {
			return nil, fmt.Errorf("%.20s is not an id from 0 to %d (give the -t that made these ids, or pass --skip-bad)", element, maxID)
		}
		ids = append(ids, uint32(id))
	}
	return ids, nil
}

// openRaw cuts ids after each EOS, or if none was added before each BOS.
func (d *decoder) openRaw(in *store.Reader) (filler, error) {
	h := &d.scheme.header
	width, err := d.opt.width(d.scheme)
	buffer := make([]byte, 128<<10)
	var pending []uint32
	ended := false
	return func(j *decodeJob) error {
		if ended {
			return io.EOF
		}
		n, err := io.ReadFull(in, buffer)
		if ended = err == io.EOF || err == io.ErrUnexpectedEOF; err != nil && !ended { //nolint:errorlint // io.ReadFull's own two
			return err
		}
		cut := func() { j.docs, pending = append(j.docs, strip(h, pending, false)), nil }
		for _, id := range tokstream.ParseIDs(nil, buffer[:n], width) {
			if !h.AddedEOS && int64(id) == h.BOS && len(pending) > 0 {
				cut()
			}
			if pending = append(pending, id); h.AddedEOS && int64(id) == h.EOS {
				cut()
			}
		}
		switch j.size = n; {
		case n%width != 0:
			j.err = fmt.Errorf("%s ends in the middle of an id: it is cut off, or needs another --dtype", in.Name)
		case d.opt.Read.MaxRecord > 0 && int64(len(pending)*width) > d.opt.Read.MaxRecord:
			j.err = fmt.Errorf("%s has no delimiter for longer than --max-record; give the --eos and --dtype that made it", in.Name)
		case ended && len(pending) > 0:
			cut()
		}
		return nil
	}, err
}
