package formats

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"tokpipe/pkg/tokstream"
)

// megatron is Megatron-LM's indexed dataset, with one sequence a document.
type megatron struct{ plain }

const megatronHeaderSize = 34

func (megatron) Rules() Rules { return Rules{Dtypes: []Dtype{Uint16, Int32}, WholeDocs: true} }

func (megatron) Check(l Layout) error {
	if l.SeqLen > 0 {
		return errors.New("the Megatron loader shuffles, joins and cuts whole documents itself: leave out --seq-len")
	}
	return nil
}

func (megatron) Settle(l *Layout, h tokstream.Header, _ func(string)) {
	if l.Dtype == "" {
		l.Dtype = Int32
		if int64(h.MaxID)+1 < 65500 { // Megatron's own threshold
			l.Dtype = Uint16
		}
	}
}

func (megatron) Path(l Layout, split string, n int) string {
	return stem(l, split, n) + "_text_document.bin"
}

func (megatron) Sidecars(shard string) []string {
	return []string{strings.TrimSuffix(shard, ".bin") + ".idx"}
}

func (megatron) NewEncoder(l Layout, _ io.Writer, sidecars []io.Writer) Encoder {
	return &megatronEncoder{idx: sidecars[0], dtype: l.Dtype}
}

type megatronEncoder struct {
	idx     io.Writer
	dtype   Dtype
	lengths []int32
}

func (e *megatronEncoder) Span(s Span) error {
	if s.End-s.Start > math.MaxInt32 || len(e.lengths) == math.MaxInt32 {
		return errors.New("a Megatron index counts a document's tokens and a file's documents in 31 bits: cut the corpus with --shard-tokens")
	}
	e.lengths = append(e.lengths, int32(s.End-s.Start))
	return nil
}

func (e *megatronEncoder) Finish(int64) error {
	le, w := binary.LittleEndian, bufio.NewWriter(e.idx) // Flush reports a failed Write
	_, _ = w.Write(megatronHeader(e.dtype, uint64(len(e.lengths))))
	for _, n := range e.lengths {
		_, _ = w.Write(le.AppendUint32(w.AvailableBuffer(), uint32(n)))
	}
	var pointer uint64
	for _, n := range e.lengths {
		_, _ = w.Write(le.AppendUint64(w.AvailableBuffer(), pointer))
		pointer += uint64(n) * uint64(e.dtype.Width())
	}
	for i := range len(e.lengths) + 1 {
		_, _ = w.Write(le.AppendUint64(w.AvailableBuffer(), uint64(i)))
	}
	return w.Flush()
}

func megatronHeader(d Dtype, sequences uint64) []byte {
	le := binary.LittleEndian
	header := append(le.AppendUint64([]byte("MMIDIDX\x00\x00"), 1), map[Dtype]byte{Uint16: 8, Int32: 4}[d])
	return le.AppendUint64(le.AppendUint64(header, sequences), sequences+1)
}

func (megatron) Verify(l Layout, _ string, file *io.SectionReader, tokens int64) error {
	r := &numberReader{r: bufio.NewReader(file)}
	header := make([]byte, megatronHeaderSize)
	_, r.err = io.ReadFull(r.r, header)
	count := binary.LittleEndian.Uint64(header[18:])
	if !bytes.Equal(header, megatronHeader(l.Dtype, count)) {
		return fmt.Errorf("its header is not that of a Megatron index of %s ids", l.Dtype)
	}
	var lengths []uint32
	for i := uint64(0); i < count && r.err == nil; i++ {
		lengths = append(lengths, uint32(r.next(4)))
	}
	var total uint64
	for i, n := range lengths {
		if r.next(8) != total*uint64(l.Dtype.Width()) && r.err == nil {
			return fmt.Errorf("sequence %d does not start where the one before it ends", i)
		}
		total += uint64(n)
	}
	for i := range len(lengths) + 1 {
		if r.next(8) != uint64(i) && r.err == nil {
			return fmt.Errorf("document %d is not sequence %[1]d", i)
		}
	}
	if _, err := r.r.Peek(1); r.err != nil || err == nil {
		return fmt.Errorf("its size does not fit %d sequences", count)
	}
	if total != uint64(tokens) {
		return fmt.Errorf("its sequences hold %d tokens, and the shard has %d", total, tokens)
	}
	return nil
}

// numberReader reads little-endian numbers, and keeps the first error.
type numberReader struct {
	r   *bufio.Reader
	err error
	buf [8]byte
}

func (r *numberReader) next(size int) uint64 {
	clear(r.buf[:])
	if r.err == nil {
		_, r.err = io.ReadFull(r.r, r.buf[:size])
	}
	return binary.LittleEndian.Uint64(r.buf[:])
}
