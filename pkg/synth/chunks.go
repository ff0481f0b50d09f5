package synth

import (
	"tokpipe/internal/chunk"
	"tokpipe/internal/jsonx"
)

// usualBytes is about the length of a conversation. It is fixed, so that the cuts do not depend on what is drawn.
const usualBytes = 1000

// run is the records from First up to End, among those of the part.
type run struct{ First, End int64 }

// narrow returns what the mixjsonl above us, if there is one, wants of all.
func narrow(link *chunk.Link, all run, opt *Options) (wanted run, err error) {
	wanted = all
	switch {
	case link.Is(chunk.Survey):
		wanted = run{}
	case link.Is(chunk.Sample):
		wanted.End = min(all.End, chunk.SampleBytes/usualBytes)
	case link.Is(chunk.One):
		if err := jsonx.Unmarshal([]byte(link.Piece.Spec), &wanted); err != nil {
			return wanted, err
		}
	}
	return wanted, link.Update(func(n *chunk.Note) {
		n.Slices, n.Why, n.Covered = true, "", (wanted.End-wanted.First)*usualBytes
		if opt.Count < 0 {
			n.Why, n.Endless, n.Unrepeatable = "it never ends", true, true
			return
		}
		step := max(link.Size/usualBytes, 1)
		for first := int64(0); link.Is(chunk.Survey) && first < all.End; first += step {
			piece := run{first, min(first+step, all.End)}
			spec, _ := jsonx.Marshal(piece) // Two numbers cannot fail.
			n.Pieces = append(n.Pieces, chunk.Piece{Bytes: (piece.End - first) * usualBytes, Spec: string(spec)})
		}
	})
}
