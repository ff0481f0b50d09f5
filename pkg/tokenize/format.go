package tokenize

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
)

// sink is one kind of output.
type sink struct {
	width int
	// render, if the output is JSONL, appends a record. It runs in parallel; write and finish do not.
	render func(dst, open []byte, ids []uint32) []byte
	write  func(j *encodeJob) error
	finish func() error
}

// idFields are what encoding adds to a record. Old ones are all dropped, since they tell of other ids.
var idFields = []string{"ids", "n_tokens", "pieces"}

func newSink(w io.Writer, s *Scheme, opt *Options, stats *Stats) (out sink, err error) {
	h := s.header
	if h.Width, err = s.Width(opt.DType); err != nil {
		return out, err
	}
	switch opt.To {
	case "", "stream":
		out, err = streamSink(w, h)
	case "raw":
		out = rawSink(w)
	case "jsonl", "pieces":
		out = recordSink(w, s, opt.To == "pieces")
	case "count":
		out = countSink(w, stats)
	default:
		err = fmt.Errorf("--to takes stream, jsonl or raw, not %q", opt.To)
	}
	out.width = h.Width
	return out, err
}

func rawSink(w io.Writer) sink {
	write := func(j *encodeJob) error {
		_, err := w.Write(j.Kept())
		return err
	}
	return sink{write: write, finish: func() error { return nil }}
}

func streamSink(w io.Writer, h tokstream.Header) (sink, error) {
	stream, err := tokstream.NewWriter(w, h)
	write := func(j *encodeJob) (err error) {
		for i := 0; i < len(j.Docs) && err == nil; i++ {
			if d := &j.Docs[i]; len(d.IDs) > 0 {
				err = stream.Write(d.Doc)
			}
		}
		return err
	}
	return sink{write: write, finish: stream.Close}, err
}

func countSink(w io.Writer, stats *Stats) sink {
	finish := func() error {
		line, err := jsonx.Marshal(stats)
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		return err
	}
	return sink{write: func(*encodeJob) error { return nil }, finish: finish}
}

func recordSink(w io.Writer, s *Scheme, withPieces bool) sink {
	records := jsonl.NewWriter(w)
	list := func(dst []byte, key string, ids []uint32, item func([]byte, uint32) []byte) []byte {
		dst = append(jsonl.AppendKey(dst, key), '[')
		for _, id := range ids {
			dst = append(item(dst, id), ',')
		}
		dst[len(dst)-1] = ']'
		return dst
	}
	return sink{
		render: func(dst, open []byte, ids []uint32) []byte {
			dst = list(append(dst, open...), "ids", ids, func(dst []byte, id uint32) []byte { return strconv.AppendUint(dst, uint64(id), 10) })
			dst = strconv.AppendInt(jsonl.AppendKey(dst, "n_tokens"), int64(len(ids)), 10)
			if withPieces {
				dst = list(dst, "pieces", ids, func(dst []byte, id uint32) []byte { return jsonl.AppendString(dst, readable(s.t.Piece(id))) })
			}
			return append(dst, "}\n"...)
		},
		write:  func(j *encodeJob) error { return cmp.Or(records.WriteLines(j.out), records.Flush()) },
		finish: records.Close,
	}
}

// readable spells each byte that is only part of a character as <0xE4>.
func readable(piece string) string {
	if utf8.ValidString(piece) {
		return piece
	}
	var out []byte
	for len(piece) > 0 {
		r, size := utf8.DecodeRuneInString(piece)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, "<0x%02X>", piece[0])
		} else {
			out = append(out, piece[:size]...)
		}
		piece = piece[size:]
	}
	return string(out)
}
