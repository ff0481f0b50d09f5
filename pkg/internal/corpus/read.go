package corpus

import (
	"io"
	"os"
	"slices"
	"sort"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/table"
)

// column reads one thing about each token of a split, as if its shards were one: the ids, or a byte that is 1 where there is loss.
type column struct {
	*Corpus
	// dtype is Bool for the bytes of a mask.
	dtype  formats.Dtype
	shards []manifest.Shard
	files  []manifest.File // which hold the column, one for each shard
	starts []int64         // the first token of each shard, and last the number of tokens

	file    *os.File
	table   *table.Reader // of file, if the format is a table
	current int           // the shard that file is of
	header  int64         // the bytes of file before its first token

	// held are the pieces in memory, by their starts, and last is the one that was used last.
	held  []piece
	last  piece
	spare []byte
}

// piece is the column from the token start up to end.
type piece struct {
	start, end int64
	data       []byte
}

func (p *piece) has(token int64) bool { return token >= p.start && token < p.end }

func (c *Corpus) newColumn(split int, dtype formats.Dtype) *column {
	col := &column{Corpus: c, dtype: dtype, starts: []int64{0}}
	others := map[string]manifest.File{}
	for _, file := range c.Files {
		others[file.Path] = file
	}
	for _, shard := range c.Shards {
		if splitNumber(shard.Split) != split {
			continue
		}
		file := shard.File
		if dtype == formats.Bool && shard.Mask != "" {
			file = others[shard.Mask]
		}
		col.starts = append(col.starts, col.starts[len(col.shards)]+shard.Tokens)
		col.shards = append(col.shards, shard)
		col.files = append(col.files, file)
	}
	return col
}

// appendDoc appends the column for a document's tokens.
func (c *column) appendDoc(dst []byte, d *index.Entry) ([]byte, error) {
	dst, err := c.read(dst, d.Start, d.Tokens-d.Rest)
	if err != nil || d.Rest == 0 {
		return dst, err
	}
	return c.read(dst, d.RestStart, d.Rest)
}

func (c *column) read(dst []byte, start, tokens int64) ([]byte, error) {
	width := int64(c.dtype.Width())
	for tokens > 0 {
		if !c.last.has(start) {
			if err := c.seek(start, tokens); err != nil {
				return nil, err
			}
		}
		n := min(tokens, c.last.end-start)
		dst = append(dst, c.last.data[(start-c.last.start)*width:][:n*width]...)
		start += n
		tokens -= n
	}
	return dst, nil
}

// seek makes c.last a piece that has the token start, from which so many are wanted.
func (c *column) seek(start, wanted int64) error {
	if i := c.heldAfter(start); i < len(c.held) && c.held[i].has(start) {
		c.last = c.held[i]
		return nil
	}
	shard := sort.Search(len(c.shards), func(i int) bool { return c.starts[i+1] > start })
	err := c.openShard(shard)
	switch {
	case err != nil:
	case c.table != nil:
		err = c.loadGroup(start)
	default:
		err = c.loadBytes(start, wanted)
	}
	if err != nil {
		return c.fault(c.files[shard].Path, err)
	}
	return nil
}

// heldAfter returns the place of the first held piece that ends after token.
func (c *column) heldAfter(token int64) int {
	return sort.Search(len(c.held), func(i int) bool { return c.held[i].end > token })
}

func (c *column) openShard(shard int) (err error) {
	if c.file != nil && shard == c.current {
		return nil
	}
	c.close()
	c.current = shard
	c.header = int64(len(c.FileFormat().Header(c.dtype, c.shards[shard].Tokens)))
	c.file, err = c.open(c.files[shard])
	if err == nil && c.FileFormat().Rules().Table {
		c.table, err = c.openTable(c.file, c.shards[shard])
	}
	return err
}

func (c *Corpus) openTable(file *os.File, shard manifest.Shard) (*table.Reader, error) {
	return table.Open(io.NewSectionReader(file, 0, shard.Bytes), c.Row() > 0, shard.Tokens)
}

// isScattered reports whether documents that follow each other in the index may lie far apart.
func (c *Corpus) isScattered() bool { return c.Settings.Pack == manifest.BestFit && c.Row() > 0 }

const readAhead = 256 << 10

func (c *column) loadBytes(start, wanted int64) error {
	width := int64(c.dtype.Width())
	if !c.isScattered() {
		wanted = readAhead
	}
	tokens := min(wanted, readAhead/width, c.starts[c.current+1]-start)
	c.last = piece{start: start, end: start + tokens, data: slices.Grow(c.last.data[:0], readAhead)[:tokens*width]}
	_, err := c.file.ReadAt(c.last.data, c.header+(start-c.starts[c.current])*width)
	return err
}

// loadGroup decompresses the row group that has the token. Best-fit scatters documents
// only within its window, so each group is read once if a window's worth is held.
func (c *column) loadGroup(token int64) error {
	var keep int64
	if c.isScattered() {
		keep = c.Window().Tokens * 5 / 4
	}
	for len(c.held) > 0 && c.held[0].end <= token-keep {
		c.spare = c.held[0].data
		c.held = slices.Delete(c.held, 0, 1)
	}
	load := c.table.AppendIDs
	if c.dtype == formats.Bool {
		load = c.table.AppendFlags
	}
	offset := c.starts[c.current]
	data, start, err := load(c.spare[:0], token-offset)
	start += offset
	c.spare = nil
	c.last = piece{start: start, end: start + int64(len(data)/c.dtype.Width()), data: data}
	c.held = slices.Insert(c.held, c.heldAfter(token), c.last)
	return err
}

func (c *column) close() {
	_ = c.file.Close()
	c.file = nil
	c.table = nil
}
