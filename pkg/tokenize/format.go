package tokenize

import (
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
)

// format is one kind of output.
type format struct {
	// replaces lists the fields that render sets, if the output keeps the rest of each record.
	replaces []string
	// render appends a document. It runs in parallel; write and finish do not.
	render func(dst []byte, d *Document) []byte
	write  func(j *job) error
	finish func() error
}

func newFormat(w io.Writer, s *Scheme, opt *Options, stats *Stats) (f format, err error) {
	h := s.header
	if h.Width, err = opt.width(s); err != nil {
		return f, err
	}
	switch opt.To {
	case "", "stream":
		return streamFormat(w, &h)
	case "raw":
		return rawFormat(w, &h), nil
	case "jsonl", "pieces":
		return recordFormat(w, s, opt.To == "pieces"), nil
	case "count":
		return countFormat(w, stats), nil
	}
	return f, fmt.Errorf("--to takes stream, jsonl or raw, not %q", opt.To)
}

func rawFormat(w io.Writer, h *tokstream.Header) format {
	return format{
		render: func(dst []byte, d *Document) []byte {
			var delimiters [2]uint32
			for _, ids := range d.parts(h, &delimiters) {
				dst = tokstream.AppendIDs(dst, ids, h.Width)
			}
			return dst
		},
		write: func(j *job) error {
			_, err := w.Write(j.out)
			return err
		},
		finish: func() error { return nil },
	}
}

func streamFormat(w io.Writer, h *tokstream.Header) (format, error) {
	stream, err := tokstream.NewWriter(w, *h)
	f := rawFormat(w, h)
	f.write = func(j *job) error {
		start := 0
		for i := range j.docs {
			if e := &j.docs[i]; e.Tokens > 0 {
				doc := tokstream.Doc{Source: e.source, IDs: j.out[start:e.outEnd], TextBytes: e.textBytes, OwnEOS: e.ownEOS}
				if err := stream.Write(doc); err != nil {
					return err
				}
				start = e.outEnd
			}
		}
		return nil
	}
	f.finish = stream.Close
	return f, err
}

func countFormat(w io.Writer, stats *Stats) format {
	return format{
		render: func(dst []byte, _ *Document) []byte { return dst },
		write:  func(*job) error { return nil },
		finish: func() error {
			line, err := jsonx.Marshal(stats)
			if err == nil {
				_, err = w.Write(append(line, '\n'))
			}
			return err
		},
	}
}

// idFields are what encoding adds to a record.
var idFields = []string{"ids", "n_tokens", "pieces"}

func recordFormat(w io.Writer, s *Scheme, withPieces bool) format {
	records := jsonl.NewWriter(w)
	list := func(dst []byte, key string, d *Document, item func([]byte, uint32) []byte) []byte {
		var delimiters [2]uint32
		dst = append(jsonl.AppendKey(dst, key), '[')
		for _, ids := range d.parts(&s.header, &delimiters) {
			for _, id := range ids {
				dst = append(item(dst, id), ',')
			}
		}
		dst[len(dst)-1] = ']'
		return dst
	}
	return format{
		replaces: idFields[:2+count(withPieces)],
		render: func(dst []byte, d *Document) []byte {
			dst = list(dst, "ids", d, func(dst []byte, id uint32) []byte { return strconv.AppendUint(dst, uint64(id), 10) })
			dst = strconv.AppendInt(jsonl.AppendKey(dst, "n_tokens"), int64(d.Tokens), 10)
			if withPieces {
				dst = list(dst, "pieces", d, func(dst []byte, id uint32) []byte { return jsonl.AppendString(dst, readable(s.t.Piece(id))) })
			}
			return append(dst, "}\n"...)
		},
		write: func(j *job) error {
			if err := records.WriteLines(j.out); err != nil {
				return err
			}
			return records.Flush()
		},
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
