package mix

import (
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/internal/unchecked"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/cache"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokstream"
)

// Where the mix encodes, what tokenize would drop or mend travels as a document
// with no ids. So it keeps its place, also in a cached chunk, and the counts of
// a mix are those of just the records that it used. Any other Source is an empty text.
const (
	markSkipped   = "\x00skipped"
	markSurrogate = "\x00surrogate"
	markUnmasked  = "\x00unmasked"
	markSpelled   = "\x00spelled"
	markShortened = "\x00shortened"
)

func isMarkName(source string) bool {
	switch source {
	case markSkipped, markSurrogate, markUnmasked, markSpelled, markShortened:
		return true
	}
	return false
}

// isNote reports whether d is a mark that stands for no record. Only markUnmasked stands for one.
func isNote(d *docs.Doc) bool {
	return len(d.IDs) == 0 && isMarkName(d.Source) && d.Source != markUnmasked
}

// mark adds n marks to c.
func (c *parcel) mark(kind string, n int64) {
	for range n {
		c.Docs = append(c.Docs, docs.Doc{Doc: tokstream.Doc{Source: kind}})
	}
}

// markCounts adds the marks for what a scanner has counted since before.
func (c *parcel) markCounts(before, now jsonl.Counts) {
	c.mark(markSkipped, now.Skipped-before.Skipped)
	c.mark(markSurrogate, now.Surrogates-before.Surrogates)
}

// encoding is the tokenizer of a mix, and the header of the ids that it makes.
type encoding struct {
	*tokenize.Scheme
	header tokstream.Header
}

func (m *mixer) loadEncoding() (e encoding, err error) {
	if m.opt.Scheme == nil {
		return e, errors.New("encoding or counting the tokens of records needs a tokenizer")
	}
	if e.Scheme, err = m.opt.Scheme(); err != nil {
		return e, fatalError{err}
	}
	m.loaded.Store(e.Scheme)
	e.header = e.Header()
	e.header.Width, err = e.Width(m.opt.DType)
	return e, err
}

// checkEncodable refuses a token stream that tokenize would not pass through.
func (m *mixer) checkEncodable(f format) error {
	if !f.stream || !m.encodes {
		return nil
	}
	e, err := m.encoding()
	if err == nil {
		err = e.Accepts(f.header)
	}
	if err != nil {
		return fatalError{fmt.Errorf("%s: %w", f.holder, err)}
	}
	return nil
}

// lastLineError is a line that SkipBad would have skipped, if it had not ended its input.
type lastLineError struct{ error }

func (e lastLineError) Unwrap() error { return e.error }

// scannedRecord is what is kept of a record until its ids are there.
type scannedRecord struct {
	source    string
	textBytes int
	// counts are the parcel's up to this record.
	counts jsonl.Counts
	origin origin
}

// encode turns the lines of c into ids.
func (w *recordWorker) encode(c *parcel, h *tokstream.Header) {
	keepsOrigins := w.m.keepsOrigins(c)
	w.scanned = w.scanned[:0]
	var refusal error
	counts, err := w.scanner.Scan(&c.lines, func(r *jsonl.Record) error {
		if refusal = unchecked.AddRecord(w.encoder, r); refusal != nil {
			return refusal
		}
		record := scannedRecord{source: r.Source, textBytes: len(r.Text), counts: w.scanner.Counts()}
		if keepsOrigins {
			record.origin = originOf(r)
		}
		w.scanned = append(w.scanned, record)
		return nil
	})
	if err != nil && w.m.opt.Read.SkipBad && !errors.Is(err, refusal) {
		err = lastLineError{err}
	}
	c.Size, c.err = c.lines.Size(), err
	if !keepsOrigins {
		c.lines.Release()
	}
	var marked jsonl.Counts
	encoded := w.encoder.Flush()
	for i := range encoded {
		record := &w.scanned[i]
		c.markCounts(marked, record.counts)
		marked = record.counts
		c.addEncoded(&encoded[i], record, h.Width)
		if keepsOrigins {
			c.keepOrigin(record.origin)
		}
	}
	c.markCounts(marked, counts)
	w.m.prepareIDs(c, h.Width)
	if w.m.signs(c) {
		w.signIDs(c, h)
	}
}

// addEncoded adds the marks of a record's notes, and then its document.
func (c *parcel) addEncoded(encoded *tokenize.Document, record *scannedRecord, width int) {
	c.mark(markSpelled, encoded.Notes.Spelled)
	c.mark(markShortened, encoded.Notes.Dropped)
	d := tokstream.Doc{TextBytes: record.textBytes, OwnEOS: encoded.OwnEOS}
	switch {
	case encoded.Notes.Unmasked > 0:
		d.Source = markUnmasked
	case encoded.Tokens > 0:
		d.Source = record.source
		d.IDs = c.Keep(func(dst []byte) []byte { return encoded.AppendStored(dst, width) })
	}
	if len(encoded.Loss) > 0 {
		d.Loss = c.Keep(func(dst []byte) []byte { return append(dst, encoded.Loss...) })
	}
	c.Docs = append(c.Docs, docs.Doc{Doc: d})
}

// prepareStream is prepareIDs for documents that came as ids, and need signatures.
func (w *recordWorker) prepareStream(c *parcel) {
	h := c.feed.format.header
	h.Width = w.m.prepareIDs(c, h.Width)
	w.signIDs(c, &h)
}

func (w *recordWorker) signIDs(c *parcel, h *tokstream.Header) {
	for i := range c.Docs {
		if !w.sign(c, h, &c.Docs[i].Doc) {
			return
		}
	}
}

// sign adds the signature of the next document of c, which has the ids of d.
// If they cannot be decoded, it ends c before that document and returns false.
func (w *recordWorker) sign(c *parcel, h *tokstream.Header, d *tokstream.Doc) bool {
	text, err := w.decoder.decode(w.m.decodesWith, h, d)
	if err != nil {
		c.Docs = c.Docs[:len(c.signatures)]
		c.facts = c.facts[:len(c.signatures)]
		c.err = fmt.Errorf("--near-dedup needs the text of %s: %w", c.feed.format.holder, err)
		return false
	}
	c.signatures = append(c.signatures, w.signer.Sign(text))
	return true
}

// prepareIDs brings the documents of c, whose ids take width bytes, to the mix's
// width, which it returns, and finds their facts. For a lane it also names their source.
func (m *mixer) prepareIDs(c *parcel, width int) int {
	if len(c.Docs) == 0 {
		return width
	}
	wanted, s := width, c.feed.lane
	var e encoding
	if m.encodes {
		e, _ = m.encoding() // It was loaded before any feed began.
		wanted = e.header.Width
	}
	if s == nil {
		m.widest.Store(int64(wanted))
	}
	var numbers []uint32
	c.facts = append(c.facts[:0], make([]facts, len(c.Docs))...)
	for i := range c.Docs {
		d, f := &c.Docs[i], &c.facts[i]
		f.tokens = len(d.IDs) >> (width / 2) // The width is 2 or 4, and a shift is cheaper than a division.
		if wanted != width {
			numbers = tokstream.ParseIDs(numbers[:0], d.IDs, width)
			d.IDs = c.KeepIDs(numbers, wanted)
		}
		if len(d.Loss) > 0 && m.encodes {
			d.Loss = unchecked.PassedMask(e.Scheme, d.Loss, f.tokens)
		}
		isMark := m.encodes && f.tokens == 0 && isMarkName(d.Source)
		f.empty = m.encodes && f.tokens == 0 && !isMark
		if s != nil && !isMark && s.relabels(d.Source) {
			d.Source = s.Name
		}
		if s != nil && m.opt.Dedup {
			// A text that spells out its EOS has the ids of one that does not, but not its length.
			f.hash = xxh3.Hash128Seed(d.IDs, uint64(d.TextBytes))
			f.hash.Hi += maskKey(d.Loss, f.tokens)
		}
	}
	return wanted
}

// maskKey tells apart copies of a document that train different tokens. It is 0 if all are trained.
func maskKey(loss []byte, tokens int) uint64 {
	if len(loss) == 0 || mask.Count(loss, tokens) == tokens {
		return 0
	}
	return xxh3.Hash(loss)
}

func (m *mixer) countMark(s *lane, d *docs.Doc) {
	switch d.Source {
	case markSkipped:
		m.counts.Skipped++
	case markSurrogate:
		m.counts.Surrogates++
	case markSpelled:
		s.Spelled++
	case markShortened:
		s.Shortened++
	case markUnmasked:
		s.number++
		s.Unmasked++
	}
}

// totals adds up the documents of c that weigh something.
func (c *parcel) totals() (t cache.Totals) {
	for i := range c.Docs {
		if d, f := &c.Docs[i], &c.facts[i]; !f.empty && len(d.IDs)+len(d.Record) > 0 {
			t.Add(cache.Totals{Docs: 1, Tokens: int64(f.tokens), Bytes: int64(d.TextBytes)})
		}
	}
	return t
}

// of is the amount of t in u.
func (u Unit) of(t cache.Totals) int64 {
	switch u {
	case Tokens:
		return t.Tokens
	case Bytes:
		return t.Bytes
	}
	return t.Docs
}
