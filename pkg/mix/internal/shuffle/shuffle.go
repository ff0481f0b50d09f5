// Package shuffle reorders documents, all of them or within a window.
//
// An order depends only on the seed and on how many documents there are, never
// on their size or kind. Empty ones have no effect on the order of the rest, so
// it is the same whether tokenize drops them before the shuffle or after.
package shuffle

import (
	"context"
	"math/bits"
)

// Doc is a record's line, or a token stream's document.
type Doc struct {
	Data      []byte
	Source    string
	TextBytes int
	OwnEOS    bool
	Empty     bool
}

// Shuffler holds documents and gives them back in another order.
type Shuffler interface {
	// Add copies d.
	Add(d *Doc) error
	// Len is how many documents are held.
	Len() int64
	// Drain emits them, once. A document is valid only during the call.
	Drain(ctx context.Context, emit func(*Doc) error) error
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
	docs   []Doc
	emit   func(*Doc) error
}

// NewWindow returns a Shuffler that holds size documents, and emits one for each that is added beyond.
func NewWindow(random Random, size int64, emit func(*Doc) error) Shuffler {
	return &window{random: random, size: size, emit: emit}
}

func (w *window) Add(d *Doc) error {
	if d.Empty {
		return w.emit(d)
	}
	var slot *Doc
	if w.Len() < w.size {
		w.docs = append(w.docs, Doc{})
		slot = &w.docs[len(w.docs)-1]
	} else {
		slot = &w.docs[w.random.below(len(w.docs))]
		if err := w.emit(slot); err != nil {
			return err
		}
	}
	room := slot.Data[:0]
	// In time, every slot would otherwise be as large as the largest document.
	if cap(room) < len(d.Data) || cap(room) > 2*len(d.Data)+64 {
		room = nil
	}
	*slot = *d
	slot.Data = append(room, d.Data...)
	return nil
}

func (w *window) Len() int64 { return int64(len(w.docs)) }

func (w *window) Drain(ctx context.Context, emit func(*Doc) error) error {
	for n := len(w.docs); n > 0 && ctx.Err() == nil; n-- {
		slot := &w.docs[w.random.below(n)]
		if err := emit(slot); err != nil {
			return err
		}
		*slot = w.docs[n-1]
	}
	return context.Cause(ctx)
}

func (w *window) Release() { w.docs = nil }
