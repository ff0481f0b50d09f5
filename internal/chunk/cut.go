package chunk

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"tokpipe/internal/jsonx"
)

// SampleBytes is what a Sample aims at. Its last lines and pages take it a little further.
const SampleBytes = 10_240_000 // Every number of windows divides it.

// Span is the rows of a file that start from byte From up to byte To.
type Span struct {
	// Index is the file's place in the list of sizes. It stays out of a Spec, so that a new file does not change those of the rest.
	Index    int `json:"-"`
	From, To int64
	// Divided is false of a file that can be read only from its start.
	Divided bool
	// Capped asks to stop after To - From bytes, wherever in the file that is.
	Capped bool
}

// Cut groups files into chunks of about size bytes. A larger file is cut into
// equal spans if it is divisible, which is asked only of such files.
func Cut(sizes []int64, size int64, divisible func(file int) bool) (chunks [][]Span) {
	room := int64(-1) // in the last chunk
	for file, length := range sizes {
		count := (length + size/2) / size
		switch {
		case count > 1 && divisible(file):
			step := (length + count - 1) / count
			for from := int64(0); from < length; from += step {
				chunks = append(chunks, []Span{{Index: file, From: from, To: min(from+step, length), Divided: true}})
			}
			room = -1
			continue
		case length > room:
			chunks, room = append(chunks, nil), size
		}
		last := &chunks[len(chunks)-1]
		*last = append(*last, Span{Index: file, To: length})
		room -= length
	}
	return chunks
}

// Spread lays SampleBytes evenly over the files, in a number of windows that is
// a power of two. Any first few of them are spread evenly too, so a reader may stop early.
func Spread(sizes []int64, windows int, divisible func(file int) bool) (spans []Span) {
	var total int64
	for file, length := range sizes {
		total += length
		spans = append(spans, Span{Index: file, To: length})
	}
	if total <= SampleBytes {
		return spans
	}
	spans = nil
	heads := map[int]int{} // the place in spans of each file that is not divisible
	width, stride := SampleBytes/int64(windows), total/int64(windows)
	for i := range uint(windows) {
		window := int64(bits.Reverse(i) >> (bits.UintSize - bits.Len(uint(windows-1))))
		from := window*stride + (stride-width)/2
		for file, length := range sizes {
			span := Span{Index: file, From: max(from, 0), To: min(from+width, length), Capped: true}
			from -= length
			head, known := heads[file]
			switch {
			case span.From >= span.To:
			case known:
				spans[head].To += span.To - span.From
			case length > width && divisible(file):
				span.Divided = true
				spans = append(spans, span)
			default:
				heads[file] = len(spans)
				spans = append(spans, Span{Index: file, To: span.To - span.From, Capped: true})
			}
		}
	}
	return spans
}

// NewPiece returns the Piece of spans, with what describe says of each as its Spec.
func NewPiece[T any](spans []Span, describe func(Span) T) (Piece, error) {
	var bytes int64
	var all []T
	for _, span := range spans {
		bytes += span.To - span.From
		all = append(all, describe(span))
	}
	spec, err := jsonx.Marshal(all)
	return Piece{Bytes: bytes, Spec: string(spec)}, err
}

// Renumber mends an error that names a line of a file's span, by adding the lines before that span.
func Renumber(err error, name string, linesBefore func() int64) error {
	if err == nil {
		return nil
	}
	rest, named := strings.CutPrefix(err.Error(), name+":")
	digits, problem, _ := strings.Cut(rest, ":")
	line, notNumber := strconv.ParseInt(digits, 10, 64)
	if !named || notNumber != nil {
		return err
	}
	return fmt.Errorf("%s:%d:%w", name, line+linesBefore(), errors.New(problem))
}
