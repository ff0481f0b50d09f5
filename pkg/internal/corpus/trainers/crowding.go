package trainers

import (
	"math"
	"slices"
)

// Crowding finds the most documents that a batch of modded-nanogpt could get, wherever in a split it starts.
// A nil Crowding counts nothing.
type Crowding struct{ batches []batchKind }

// batchKind is the batches of one size.
type batchKind struct {
	isVal  bool
	tokens int64
	// The loader takes at most longest tokens of a document, and lists the ends of documents, after a 0, in a table of that size.
	longest int64
	table   int

	// recent[first:] is the lengths of the latest documents, as many as leave a batch unfilled, and sum is their sum.
	recent []int64
	first  int
	sum    int64
	most   int
}

// NewCrowding returns nil unless modded-nanogpt is among these trainers.
func NewCrowding(trainers []Trainer) *Crowding {
	for _, t := range trainers {
		if _, ok := t.(modded); ok {
			return &Crowding{batches: []batchKind{
				{tokens: 16384, longest: 896, table: 64},
				{tokens: 32768, longest: 2048, table: 96},
				{tokens: 49152, longest: 2048, table: 128},
				{tokens: 262144, longest: math.MaxInt64, table: 896, isVal: true},
			}}
		}
	}
	return nil
}

// Add takes the next document of a split.
func (c *Crowding) Add(tokens int64, isVal bool) {
	if c == nil {
		return
	}
	for i := range c.batches {
		if b := &c.batches[i]; b.isVal == isVal {
			b.add(min(tokens, b.longest))
		}
	}
}

func (b *batchKind) add(tokens int64) {
	if len(b.recent) == cap(b.recent) && b.first > len(b.recent)/2 { // Garbage would show in the time of short documents.
		b.recent = slices.Delete(b.recent, 0, b.first)
		b.first = 0
	}
	b.recent = append(b.recent, tokens)
	b.sum += tokens
	// A batch takes one token more than its size, for the last target.
	for b.sum > b.tokens {
		b.most = max(b.most, len(b.recent)-b.first)
		b.sum -= b.recent[b.first]
		b.first++
	}
}

// neededTable keeps the size a multiple of 32, as the trainer's own are.
func (b *batchKind) neededTable() int { return max(b.table, (b.most/32+1)*32) }

// firstOverflow returns a kind of batch whose table is too small, or nil.
func (c *Crowding) firstOverflow() *batchKind {
	for i := 0; c != nil && i < len(c.batches); i++ {
		if b := &c.batches[i]; b.most >= b.table {
			return b
		}
	}
	return nil
}
