package shuffle

import (
	"bufio"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"tokpipe/internal/store"
)

const (
	minRunBuffer  = 32 << 10
	maxRunBuffer  = 1 << 20
	minMergeWidth = 16
)

// spill is a file of sorted runs. It has no name, so it is gone when the process is, however that ends.
type spill struct {
	file     *os.File
	w        *bufio.Writer
	runs     []run
	runStart int64
	size     int64
}

type run struct{ offset, size int64 }

func newSpill() (*spill, error) {
	file, err := store.Scratch()
	if err != nil {
		return nil, spillError(err)
	}
	return &spill{file: file, w: bufio.NewWriterSize(file, maxRunBuffer)}, nil
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the shuffle cannot use its file in %s: %w; set TMPDIR to a folder with room for all of the output", os.TempDir(), store.Cause(err))
}

func (s *spill) write(p []byte) error {
	s.size += int64(len(p))
	_, err := s.w.Write(p)
	return spillError(err)
}

func (s *spill) endRun() {
	if s.size > s.runStart {
		s.runs, s.runStart = append(s.runs, run{s.runStart, s.size - s.runStart}), s.size
	}
}

func (s *spill) close() { _ = s.file.Close() }

// mergeGroups returns a new spill that has one run for every width of these.
func (s *spill) mergeGroups(ctx context.Context, width, memory int) (*spill, error) {
	fewer, err := newSpill()
	if err != nil {
		return nil, err
	}
	for group := range slices.Chunk(s.runs, width) {
		err := s.merge(group, memory, func(held []byte) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fewer.write(held)
		})
		if err != nil {
			fewer.close()
			return nil, err
		}
		fewer.endRun()
	}
	return fewer, nil
}

// cursor is a run that is being merged, and the key and size of its next document.
type cursor struct {
	r    *bufio.Reader
	key  uint64
	size int
}

// look returns io.EOF at the end of the run.
func (c *cursor) look() error {
	header, err := c.r.Peek(headerSize)
	if err == nil {
		c.key, c.size = keyOf(header), sizeOf(header)
	}
	return err
}

type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].key < h[j].key }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}

// merge visits the documents of runs by key.
func (s *spill) merge(runs []run, memory int, visit func(held []byte) error) error {
	if err := s.w.Flush(); err != nil {
		return spillError(err)
	}
	// Half, since the buffers of the merge before may not have been collected yet.
	buffer := min(max(memory/2/len(runs), minRunBuffer/2), maxRunBuffer)
	var open cursors
	for _, r := range runs {
		c := &cursor{r: bufio.NewReaderSize(io.NewSectionReader(s.file, r.offset, r.size), min(buffer, int(r.size)))}
		if err := c.look(); err != nil {
			return spillError(err)
		}
		heap.Push(&open, c)
	}
	var held []byte
	for len(open) > 0 {
		c := open[0]
		held = slices.Grow(held[:0], c.size)[:c.size]
		if _, err := io.ReadFull(c.r, held); err != nil {
			return spillError(err)
		}
		if err := visit(held); err != nil {
			return err
		}
		err := c.look()
		switch {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return spillError(err)
		}
	}
	return nil
}
