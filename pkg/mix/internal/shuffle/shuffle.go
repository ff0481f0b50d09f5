// Package shuffle reorders documents, all of them or within a window.
//
// An order depends only on the seed and on how many documents there are, never
// on their size or kind. Empty ones have no effect on the order of the rest, so
// it is the same whether tokenize drops them before the shuffle or after.
package shuffle

import (
	"context"
	"math/bits"
	"slices"

	"tokpipe/pkg/internal/docs"
)

// Shuffler holds documents and gives them back in another order.
type Shuffler interface {
	// Add copies d. An empty one is a record that tokenize will drop.
	Add(d *docs.Doc, empty bool) error
	// Len is how many documents are held.
	Len() int64
	// Drain emits them, once. A document is valid only during the call.
	Drain(ctx context.Context, emit func(*docs.Doc) error) error
	// Release frees memory and files.
	Release()
}

// Random is SplitMix64, spelled out because a seed must give the same corpus in
// every release. It repeats no value within 2^64 draws.
type Random struct{ state uint64 }

// NewRandom returns one of many unrelated sequences for a seed.
func NewRandom(seed, sequence uint64) Random {
	r := Random{seed}
	r.state = r.next() ^ sequence
	return Random{r.next()}
}

const stride = 0x9e3779b97f4a7c15

func (r *Random) next() uint64 {
	r.state += stride
	x := r.state
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below is uniform to within n in 2^64.
func (r *Random) below(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}

// window is the streaming shuffle: each new document pushes a random one out.
type window struct {
	random Random
	size   int64
	held   []docs.Doc
	emit   func(*docs.Doc) error
}

// NewWindow returns a Shuffler that holds size documents, and emits one for each that is added beyond.
func NewWindow(random Random, size int64, emit func(*docs.Doc) error) Shuffler {
	return &window{random: random, size: size, emit: emit}
}

func (w *window) Add(d *docs.Doc, empty bool) error {
	if empty {
		return w.emit(d)
	}
	var slot *docs.Doc
	if w.Len() < w.size {
		w.held = append(w.held, docs.Doc{})
		slot = &w.held[len(w.held)-1]
	} else {
		slot = &w.held[w.random.below(len(w.held))]
		if err := w.emit(slot); err != nil {
			return err
		}
	}
	room := slot.IDs[:0] // The slot's buffer starts with its ids, even if it has none.
	// In time, every slot would otherwise be as large as the largest document.
	if cap(room) < d.Size() || cap(room) > 2*d.Size()+64 {
		room = slices.Grow([]byte(nil), d.Size())
	}
	*slot = *d
	slot.SetSlices(d.AppendSlices(room), len(d.IDs), len(d.Loss))
	return nil
}

func (w *window) Len() int64 { return int64(len(w.held)) }

func (w *window) Drain(ctx context.Context, emit func(*docs.Doc) error) error {
	for n := len(w.held); n > 0 && ctx.Err() == nil; n-- {
		slot := &w.held[w.random.below(n)]
		if err := emit(slot); err != nil {
			return err
		}
		*slot = w.held[n-1]
	}
	return context.Cause(ctx)
}

func (w *window) Release() { w.held = nil }
