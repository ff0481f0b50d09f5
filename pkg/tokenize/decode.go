package tokenize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/ordered"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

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
	opt.Field = cmp.Or(opt.Field, "text")
	m := newMeter(ctx, &opt)
	d := decoder{how: how, opt: opt, field: rawjson.ParsePath(opt.Field), records: jsonl.NewWriter(w), meter: m}
	d.inColour = showsColour(w)
	err := store.Check(opt.Files...)
	for _, path := range opt.Files {
		if err == nil {
			err = d.decodeFile(ctx, path)
		}
	}
	d.finish(ctx)
	if err == nil {
		err = d.records.Close()
	}
	return d.stats, err
}

type decoder struct {
	meter
	how      Decoding
	opt      Options
	field    rawjson.Path
	records  *jsonl.Writer
	inColour bool

	t        *tokenizer.Tokenizer
	specials map[uint32]string
	added    map[uint32]string // special or not, but without those that are whitespace
	scheme   *Scheme           // for ids that have no header
}

type decodeJob struct {
	docs.Batch
	out    []byte
	broken int64
	tally  tally
	err    error // what stopped the job after its documents
}

// count fills the tally, for an input of that name whose ids take width bytes.
func (j *decodeJob) count(name string, width int) {
	j.tally.reset(name)
	j.tally.counts, j.tally.read = j.Counts, j.Size
	for i := range j.Docs {
		j.tally.add(&j.Docs[i], len(j.Docs[i].IDs)/width)
	}
}

func (d *decoder) decodeFile(ctx context.Context, path string) error {
	in, err := store.Open(ctx, path, d.opt.Read.Stdin)
	if err != nil {
		return err
	}
	defer in.Close()
	reader, err := d.open(in)
	if err != nil {
		return err
	}
	return ordered.Map[decodeJob]{
		Workers: d.opt.Jobs,
		Read:    func(j *decodeJob) error { return reader.Next(&j.Batch) },
		Work: func(_ int, j *decodeJob) {
			d.render(j, &reader.Header, in.Name)
			j.count(in.Name, reader.Header.Width)
		},
		Emit: func(j *decodeJob) error {
			d.add(ctx, &j.tally)
			d.stats.Broken += j.broken
			return cmp.Or(d.records.WriteLines(j.out), d.records.Flush(), j.err)
		},
	}.Run(ctx)
}

// open returns the reader of in, and loads the tokenizer that it needs.
func (d *decoder) open(in *store.Reader) (*docs.Reader, error) {
	form, err := docs.Sniff(in)
	if err != nil {
		return nil, err
	}
	if form == docs.Stream {
		reader, err := docs.NewReader(in, form, docs.Options{Read: d.opt.Read})
		if err != nil {
			return nil, err
		}
		return reader, d.loadFor(reader.Header, in.Name)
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
	opt := docs.Options{Read: d.opt.Read, Field: d.opt.Field, OwnEOS: d.scheme.OwnEOS, SkipLargeIDs: true,
		Describe: func() (tokstream.Header, error) { return d.scheme.header, nil },
		Replaced: append([]string{"_source", "_special", "_loss", spelledKey}, idFields...)}
	if d.fieldIsKey() {
		opt.Replaced = append(opt.Replaced, d.opt.Field)
	}
	if d.opt.DType != "" {
		form = docs.Raw
	}
	if opt.RawWidth, err = d.scheme.Width(d.opt.DType); err != nil {
		return nil, err
	}
	return docs.NewReader(in, form, opt)
}

// loadFor gets the tokenizer that made a stream.
func (d *decoder) loadFor(h tokstream.Header, name string) error {
	if d.t != nil && d.t.SHA256() == h.SHA256 {
		return nil
	}
	t, err := d.how.Load(h.Tokenizer)
	if err != nil {
		return fmt.Errorf("%s was made with %s; name that tokenizer with -t: %w", name, h.Tokenizer, err)
	}
	if t.SHA256() != h.SHA256 {
		return fmt.Errorf("%s was made with %s (%.12s), and %s (%.12s) is another tokenizer; name the right one with -t",
			name, h.Tokenizer, h.SHA256, t.Name(), t.SHA256())
	}
	d.use(t)
	return nil
}

func (d *decoder) use(t *tokenizer.Tokenizer) {
	d.t = t
	d.stats.Tokenizer = t.Name()
	d.specials = map[uint32]string{}
	d.added = map[uint32]string{}
	for _, token := range t.AddedTokens() {
		if strings.TrimSpace(token.Content) != "" {
			d.added[token.ID] = token.Content
		}
		if token.Special {
			d.specials[token.ID] = token.Content
		}
	}
}

// render also leaves in each document what the statistics should count.
func (d *decoder) render(j *decodeJob, h *tokstream.Header, name string) {
	j.out, j.broken, j.err = j.out[:0], 0, nil
	var ids []uint32
	var text []byte
	for i := range j.Docs {
		doc := &j.Docs[i]
		stored, first := docs.WithoutDelimiters(h, &doc.Doc)
		ids = tokstream.ParseIDs(ids[:0], stored, h.Width)
		if len(ids) == 0 {
			doc.IDs = nil
			continue
		}
		var err error
		var trained []jsonl.Span
		if text, err = d.t.Decode(text[:0], ids); err != nil {
			err = fmt.Errorf("%w; give the -t and --dtype that made these ids", err)
		} else {
			if len(doc.Loss) > 0 {
				trained = trainedSpans(d.t, ids, doc.Loss, first, text)
			}
			if !utf8.Valid(text) {
				text = mendText(text, trained)
				j.broken++
			}
			j.out, err = d.appendText(j.out, doc.Record, text, trained)
		}
		if err != nil {
			if doc.Line > 0 {
				name = fmt.Sprintf("%s:%d", name, doc.Line)
			}
			j.Docs, j.err = j.Docs[:i], fmt.Errorf("%s: %w", name, err)
			return
		}
		doc.TextBytes = len(text)
		if trained != nil {
			j.out = d.appendMask(j.out, ids, text, trained)
		}
		j.out = d.closeRecord(j.out, doc.Source, ids)
	}
}

func (d *decoder) fieldIsKey() bool { return d.field.Steps[0] == d.opt.Field }

// appendText appends the open record, which may be nil, with text where --field will find it.
func (d *decoder) appendText(dst, open, text []byte, trained []jsonl.Span) ([]byte, error) {
	if open == nil {
		open = []byte("{")
	}
	if d.fieldIsKey() {
		return d.appendQuoted(jsonl.AppendKey(append(dst, open...), d.opt.Field), text, trained), nil
	}
	record := append(open, '}')
	var parser rawjson.Parser
	if err := parser.Object(record, ""); err != nil {
		return dst, err
	}
	steps := d.field.Steps
	if i, rest := rawjson.Start(&d.field, parser.Members); i >= 0 {
		key := string(parser.Members[i].Key)
		if len(rest) == 0 { // A key that is spelled like the whole path moves to the end, as any other does.
			dst = rawjson.AppendOpen(dst, record, parser.Members, key)
			return d.appendQuoted(jsonl.AppendKey(dst, key), text, trained), nil
		}
		steps = append([]string{key}, rest...)
	}
	record, err := d.field.Set(record, steps, d.appendQuoted(nil, text, trained))
	return append(dst, bytes.TrimSuffix(record, []byte("}"))...), err
}

func (d *decoder) appendQuoted(dst, text []byte, trained []jsonl.Span) []byte {
	if d.inColour {
		return appendColoured(dst, text, trained)
	}
	return jsonl.AppendString(dst, text)
}

// appendMask appends what only a document with a mask has.
func (d *decoder) appendMask(dst []byte, ids []uint32, text []byte, trained []jsonl.Span) []byte {
	dst = jsonl.AppendLoss(dst, text, trained)
	if !d.inColour {
		dst = appendTrained(dst, text, trained)
	}
	return appendList(dst, spelledKey, d.spelled(ids, text))
}

func (d *decoder) closeRecord(dst []byte, source string, ids []uint32) []byte {
	if source != "" {
		dst = jsonl.AppendString(jsonl.AppendKey(dst, "_source"), source)
	}
	// Mark the control ids, so that the record encodes to them again.
	var tags []string
	for _, id := range ids {
		if tag, ok := d.specials[id]; ok && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return append(appendList(dst, "_special", tags), "}\n"...)
}

// spelledKey lists the added tokens that a decoded conversation has both as ids and as plain text.
// "_special" holds for a whole record, so encoding that text again would let a message forge them.
const spelledKey = "_spelled"

// spelled finds the tokens for spelledKey. text is what ids decode to.
func (d *decoder) spelled(ids []uint32, text []byte) (tokens []string) {
	var asIDs []byte
	for _, id := range ids {
		if token, ok := d.added[id]; ok {
			asIDs = append(append(asIDs, token...), 0)
			tokens = append(tokens, token)
		}
	}
	slices.Sort(tokens)
	return slices.DeleteFunc(slices.Compact(tokens), func(token string) bool {
		return bytes.Count(text, []byte(token)) <= bytes.Count(asIDs, []byte(token))
	})
}

// appendList appends a member to the open object at the end of dst, unless the list is empty.
func appendList(dst []byte, key string, list []string) []byte {
	if len(list) == 0 {
		return dst
	}
	dst = append(jsonl.AppendKey(dst, key), '[')
	for _, item := range list {
		dst = append(jsonl.AppendString(dst, item), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}
