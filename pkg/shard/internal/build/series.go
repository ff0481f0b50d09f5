package build

import (
	"cmp"
	"math"

	"tokpipe/pkg/internal/corpus/manifest"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/shard/internal/folder"
	"tokpipe/pkg/shard/internal/rows"
)

// series cuts the ids of one split into shards.
type series struct {
	folder *folder.Folder
	format formats.Format
	layout formats.Layout
	split  string

	width     int64
	limit     int64 // tokens in a full shard
	shortest  int64 // a last shard with fewer tokens joins the one before it
	wholeDocs bool
	jobs      int

	// A table's rows have up to row tokens, and the open one has column.
	isTable     bool
	row, column int64
	// gaps is nil if the format has no mask files.
	gaps *gapLog

	shards []*stagedShard
	open   *stagedShard
	held   []byte // what follows a full shard, while it is too short to be one
}

type stagedShard struct {
	file     *folder.File
	sidecars []*folder.File
	mask     *folder.File
	encoder  formats.Encoder
	tokens   int64
	rows     int64 // of a table
}

func (d *directory) newSeries(split int) *series {
	format, l, row := d.m.FileFormat(), d.m.Layout(), d.m.Row()
	rules := format.Rules()
	// Whole rows come before whole documents: a loader drops a shard's broken last row.
	s := &series{folder: d.folder, format: format, layout: l, split: manifest.Splits[split],
		width: int64(l.Dtype.Width()), limit: l.ShardTokens, wholeDocs: rules.WholeDocs && row == 0,
		jobs: d.jobs, isTable: rules.Table, row: row}
	if s.limit == 0 {
		s.limit = math.MaxInt64
	} else if row > 0 {
		s.limit -= s.limit % row
	}
	if split == manifest.ValSplit { // It is too small a share to be worth more buffers.
		s.jobs = 1
	}
	if rules.Batched {
		s.shortest = min(s.limit, formats.MinShard)
	}
	if rules.Masks && !rules.Table {
		s.gaps = &gapLog{spool: formats.Spool{Create: d.folder.Scratch}}
	}
	d.splits[split] = s
	return s
}

func (s *series) Write(p []byte, d *rows.Placement, from int64) error {
	if s.isTable {
		return s.writeRows(p, d, from)
	}
	if s.gaps != nil {
		if err := s.gaps.add(int64(len(p))/s.width, d, from); err != nil {
			return err
		}
	}
	for len(p) > 0 {
		n := int64(len(p)) / s.width
		full := s.open != nil && (s.open.tokens == s.limit || s.wholeDocs && n > s.limit-s.open.tokens)
		if full && int64(len(s.held))/s.width+n < s.shortest {
			s.held = append(s.held, p...)
			return nil
		}
		if full || s.open == nil {
			if err := s.next(); err != nil {
				return err
			}
		}
		if !s.wholeDocs {
			n = min(n, s.limit-s.open.tokens)
		}
		if err := s.put(p[:n*s.width], d); err != nil {
			return err
		}
		p = p[n*s.width:]
	}
	return nil
}

// writeRows cuts p at the ends of a table's rows, and starts a shard only with a row.
func (s *series) writeRows(p []byte, d *rows.Placement, from int64) error {
	for len(p) > 0 {
		n := int64(len(p)) / s.width
		row := cmp.Or(s.row, n)
		n = min(n, row-s.column)
		startsRow := s.column == 0
		if startsRow && (s.open == nil || row > s.limit-s.open.tokens) {
			if err := s.next(); err != nil {
				return err
			}
		}
		span := s.advance(p[:n*s.width], d)
		span.From = int(from)
		span.StartsRow = startsRow
		if startsRow {
			s.open.rows++
		}
		if err := s.open.encoder.Span(span); err != nil {
			return err
		}
		s.column = (s.column + n) % row
		from += n
		p = p[n*s.width:]
	}
	return nil
}

func (s *series) EndRow() { s.column = 0 }

// advance counts p as a part of the open shard, and describes it.
func (s *series) advance(p []byte, d *rows.Placement) formats.Span {
	shard := s.open
	span := formats.Span{Start: shard.tokens, End: shard.tokens + int64(len(p))/s.width, Doc: formats.Padding, IDs: p}
	if d != nil {
		span.Doc = d.Number
		span.Source = d.Source
		span.Loss = d.Loss
	}
	shard.tokens = span.End
	return span
}

func (s *series) put(p []byte, d *rows.Placement) error {
	if _, err := s.open.file.Write(p); err != nil {
		return err
	}
	return s.open.encoder.Span(s.advance(p, d))
}

// putHeld can forget whose tokens they are, since no Batched format lists documents.
func (s *series) putHeld() error {
	held := s.held
	s.held = held[:0]
	if len(held) == 0 {
		return nil
	}
	return s.put(held, nil)
}

func (s *series) next() (err error) {
	if err := s.closeShard(); err != nil {
		return err
	}
	shard, path := new(stagedShard), s.format.Path(s.layout, s.split, len(s.shards))
	if shard.file, err = s.folder.Create(path, s.format.Header(s.layout.Dtype, s.limit)); err != nil {
		return err
	}
	files := formats.Files{Shard: shard.file, Scratch: s.folder.Scratch, Jobs: s.jobs}
	for _, name := range s.format.Sidecars(path) {
		sidecar, err := s.folder.Create(name, nil)
		if err != nil {
			return err
		}
		shard.sidecars = append(shard.sidecars, sidecar)
		files.Sidecars = append(files.Sidecars, sidecar)
	}
	shard.encoder = s.format.NewEncoder(s.layout, files)
	s.shards, s.open = append(s.shards, shard), shard
	return s.putHeld()
}

func (s *series) closeShard() error {
	shard := s.open
	if shard == nil {
		return nil
	}
	if err := shard.encoder.Finish(shard.tokens); err != nil {
		return err
	}
	s.open, shard.encoder = nil, nil
	for _, sidecar := range shard.sidecars {
		if err := sidecar.Close(nil); err != nil {
			return err
		}
	}
	return shard.file.Close(s.format.Header(s.layout.Dtype, shard.tokens))
}

func (s *series) close() error {
	if err := s.putHeld(); err != nil {
		return err
	}
	return s.closeShard()
}
