package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"tokpipe/internal/store/fetch"
	"tokpipe/pkg/internal/rawjson"
)

// A batch ends with a page of the group's largest column, so that workers seldom
// wait for one another's decompression. The rows are capped too, because a small
// page can point into a dictionary of long strings.
const (
	batchBytes = 512 << 10
	batchRows  = 4096
	// smallGroup is the size up to which a group of few rows is one batch.
	smallGroup = 8 << 20
)

// Scanner cuts a range of rows into batches. It reads pages, and leaves decoding to the batches.
type Scanner struct {
	f       *File
	columns []*node
	leaves  []*leaf
	spans   []span // not yet finished
	streams []stream
	begun   bool // streams are on spans[0]
	left    int64
	open    func(*span, int) io.ReadCloser
}

// span is the wanted rows of one group.
type span struct {
	*group
	firstRow int64 // of the group, in the file
	from, to int64 // in the group
	ahead    []*fetch.Reader
}

// Scan prepares to read what paths lead to, or all columns, of rows from up to
// to. Given a queue, it starts to fetch them.
func (f *File) Scan(ctx context.Context, paths []rawjson.Path, all bool, from, to int64, queue *fetch.Queue) (*Scanner, error) {
	columns, err := f.choose(paths, all)
	if err != nil {
		return nil, err
	}
	s := &Scanner{f: f, columns: columns, leaves: newObject(node{}, columns).leaves}
	s.streams = make([]stream, len(s.leaves))
	starts := f.GroupStarts()
	for i := range f.groups {
		if first, end := max(from, starts[i]), min(to, starts[i+1]); first < end {
			s.spans = append(s.spans, span{group: &f.groups[i], firstRow: starts[i], from: first - starts[i], to: end - starts[i]})
			s.left += end - first
		}
	}
	place := func(sp *span, i int) fetch.Range { return sp.Columns[s.leaves[i].index].Chunk.place() }
	if queue == nil {
		s.open = func(sp *span, i int) io.ReadCloser { return f.src.Open(ctx, place(sp, i).Offset, place(sp, i).Length) }
		return s, nil
	}
	sets := make([][]fetch.Range, len(s.spans))
	for g := range s.spans {
		for i := range s.leaves {
			sets[g] = append(sets[g], place(&s.spans[g], i))
		}
	}
	for g, readers := range queue.Plan(f.src, sets) {
		s.spans[g].ahead = readers
	}
	s.open = func(sp *span, i int) io.ReadCloser { return sp.ahead[i] }
	return s, nil
}

// Left is how many rows are in no batch yet.
func (s *Scanner) Left() int64 { return s.left }

// Next fills b, or returns io.EOF.
func (s *Scanner) Next(b *Batch) error {
	if len(s.spans) == 0 {
		return io.EOF
	}
	sp := &s.spans[0]
	if !s.begun {
		for i, l := range s.leaves {
			s.streams[i].begin(l, &sp.Columns[l.index].Chunk, s.open(sp, i))
		}
		s.begun = true
	}
	end, err := s.load(sp)
	if failed, ok := errors.AsType[readError](err); ok {
		return failed.error
	} else if err != nil {
		return s.f.damaged(err)
	}
	b.fill(s, sp, end)
	s.left -= end - sp.from
	sp.from = end
	if end == sp.to {
		for i := range s.streams {
			s.streams[i].end()
		}
		s.spans[0], s.spans, s.begun = span{}, s.spans[1:], false
	}
	return nil
}

// load reads the pages of the next batch, and returns the row that it ends before.
func (s *Scanner) load(sp *span) (end int64, err error) {
	end = min(sp.from+batchRows, sp.to)
	var largest *stream
	var size int64
	for i := range s.streams {
		st := &s.streams[i]
		size += st.chunk.Size
		if largest == nil || st.chunk.Size > largest.chunk.Size {
			largest = st
		}
	}
	whole := sp.from == 0 && end == sp.Rows && size <= smallGroup
	if !whole && largest != nil {
		if end, err = largest.measure(sp.from, end); err != nil {
			return 0, err
		}
	}
	for i := range s.streams {
		if whole {
			err = s.streams[i].loadAll()
		} else {
			err = s.streams[i].cover(sp.from, end)
		}
		if err != nil {
			return 0, err
		}
	}
	return end, nil
}

// stream reads the pages of one column chunk.
type stream struct {
	leaf       *leaf
	chunk      *chunk
	src        watchedReader
	in         *bufio.Reader
	headers    *thrift.Decoder
	dictionary *page
	pages      []*page // that may hold rows not yet in a batch
	rows       int64   // that start in the pages read so far
	entries    int64   // not yet read
}

// watchedReader tells a failure to read from a failure to parse.
type watchedReader struct {
	io.ReadCloser
	err error
}

type readError struct{ error }

func (s *watchedReader) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err != nil && !isEOF(err) {
		s.err = readError{err}
	}
	return n, err
}

func (st *stream) begin(l *leaf, c *chunk, r io.ReadCloser) {
	st.leaf, st.chunk, st.src, st.rows, st.entries = l, c, watchedReader{ReadCloser: r}, 0, c.Values
	if st.in == nil {
		st.in = bufio.NewReader(nil)
		st.headers = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(st.in))
	}
	st.in.Reset(&st.src)
}

func (st *stream) end() {
	_ = st.src.Close()
	for _, p := range st.pages {
		p.release()
	}
	st.dictionary.release()
	st.pages, st.dictionary = st.pages[:0], nil
}

// loadAll needs no row counts, which cost a list's pages their decoding.
func (st *stream) loadAll() error {
	for st.entries > 0 {
		if _, err := st.readPage(); err != nil {
			return err
		}
	}
	return nil
}

// cover leaves in st.pages those that hold the rows from up to end.
func (st *stream) cover(from, end int64) error {
	for {
		for len(st.pages) > 0 && st.pages[0].firstRow+st.pages[0].rows <= from {
			st.pages[0].release()
			st.pages = slices.Delete(st.pages, 0, 1)
		}
		// A list may go on in the next page, until another row has begun.
		if st.rows > end || st.rows == end && (st.leaf.maxRep == 0 || st.entries <= 0) {
			return nil
		}
		p, err := st.readPage()
		if err != nil {
			return err
		}
		switch {
		case st.leaf.maxRep == 0:
			p.rows = int64(p.header.entries())
		case p.header.Type == format.DataPageV2:
			p.rows = int64(p.header.V2.Rows)
		default:
			if err := p.decode(); err != nil {
				return err
			}
			p.rows = int64(bytes.Count(p.reps, []byte{0}))
		}
		p.firstRow, st.rows = st.rows, st.rows+p.rows
	}
}

// measure returns where a batch that starts at from should end, limit at the latest.
func (st *stream) measure(from, limit int64) (end int64, err error) {
	for size := 0; end < limit && size < batchBytes; end = st.rows {
		if err := st.cover(from, max(from, end)+1); err != nil {
			return 0, err
		}
		size = 0
		for _, p := range st.pages {
			size += int(p.header.Size)
		}
	}
	if st.leaf.maxRep > 0 && end-1 > from && st.entries > 0 {
		end-- // that row may not be whole yet
	}
	return min(end, limit), nil
}

// readPage reads on to the next data page, and adds it to st.pages.
func (st *stream) readPage() (*page, error) {
	for st.entries > 0 {
		p := newPage()
		p.leaf, p.codec = st.leaf, st.chunk.Codec
		h := &p.header
		if st.headers.Decode(h) != nil || h.CompressedSize < 0 || int64(h.CompressedSize) > st.chunk.CompressedSize ||
			h.Size < 0 || int64(h.Size) > max(st.chunk.Size, smallGroup) || h.entries() < 0 || h.entries() > maxPageValues {
			return nil, cmp.Or(st.src.err, errors.New("a page's header cannot be read"))
		}
		p.stored = getBuffer(int(h.CompressedSize))
		if _, err := io.ReadFull(st.in, *p.stored); err != nil {
			return nil, cmp.Or(st.src.err, errShort)
		}
		switch h.Type {
		case format.DictionaryPage:
			st.dictionary.release()
			st.dictionary = p
		case format.DataPage, format.DataPageV2:
			st.entries -= int64(h.entries())
			if st.entries < 0 {
				return nil, errEncoding
			}
			p.dictionary, st.pages = st.dictionary.hold(), append(st.pages, p)
			return p, nil
		default:
			p.release()
		}
	}
	return nil, errShort
}
