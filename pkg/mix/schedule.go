package mix

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"
)

// weights returns the sources' weights as whole numbers in lowest terms: those
// given, or else the budgets if all have one, or else ones.
func weights(o *Options) []*big.Int {
	list := make([]*big.Int, len(o.Sources))
	denominator, divisor := big.NewInt(1), new(big.Int)
	for _, s := range o.Sources {
		if s.Weight != nil {
			common := new(big.Int).GCD(nil, nil, denominator, s.Weight.Denom())
			denominator.Mul(denominator, common.Quo(s.Weight.Denom(), common))
		}
	}
	for i, name := range names(o.Sources) {
		list[i] = big.NewInt(1)
		if w := o.Sources[i].Weight; w != nil {
			list[i].Mul(w.Num(), denominator).Quo(list[i], w.Denom())
		} else if o.allBudgeted() {
			list[i].SetInt64(o.Budgets[name])
		}
		divisor.GCD(nil, nil, divisor, list[i])
	}
	for _, w := range list {
		if divisor.Sign() > 0 {
			w.Quo(w, divisor)
		}
	}
	return list
}

// schedule holds the sources that are still in the mix, with the one whose turn
// it is in front: in their given order if sequential, and else as a heap.
type schedule struct {
	sources    []*lane
	sequential bool
	wide       bool // some weight needs more than 64 bits
	x, y       big.Int
}

// newSchedule takes sources that have given nothing yet, whose order is therefore that of a heap.
func newSchedule(sources []*lane, sequential bool) *schedule {
	wide := slices.ContainsFunc(sources, func(s *lane) bool { return !s.weight.IsUint64() })
	return &schedule{sources: sources, sequential: sequential, wide: wide}
}

// before compares amounts per weight by multiplying across, which is exact.
func (q *schedule) before(a, b *lane) bool {
	var order int
	if q.wide {
		q.x.Mul(q.x.SetInt64(a.Amount), b.weight)
		order = q.x.Cmp(q.y.Mul(q.y.SetInt64(b.Amount), a.weight))
	} else {
		aHigh, aLow := bits.Mul64(uint64(a.Amount), b.weight.Uint64())
		bHigh, bLow := bits.Mul64(uint64(b.Amount), a.weight.Uint64())
		if order = cmp.Compare(aHigh, bHigh); order == 0 {
			order = cmp.Compare(aLow, bLow)
		}
	}
	return order < 0 || order == 0 && a.index < b.index
}

// settle moves the front source back to where its new amount belongs.
func (q *schedule) settle() {
	heap := q.sources
	for i := 0; !q.sequential && 2*i+1 < len(heap); {
		child := 2*i + 1
		if child+1 < len(heap) && q.before(heap[child+1], heap[child]) {
			child++
		}
		if !q.before(heap[child], heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}

// drop removes the front source.
func (q *schedule) drop() {
	if q.sequential {
		q.sources = q.sources[1:]
		return
	}
	last := len(q.sources) - 1
	q.sources[0] = q.sources[last]
	q.sources = q.sources[:last]
	q.settle()
}

// portion is the front source's part of amount, by weight among those that remain, rounded up.
func (q *schedule) portion(amount int64) int64 {
	return scaleUp(amount, shareOf(q.sources[0], totalWeight(q.sources))).Int64()
}

func totalWeight(sources []*lane) *big.Int {
	sum := new(big.Int)
	for _, s := range sources {
		sum.Add(sum, s.weight)
	}
	return sum
}

func shareOf(s *lane, total *big.Int) *big.Rat {
	if total.Sign() == 0 {
		return new(big.Rat)
	}
	return new(big.Rat).SetFrac(s.weight, total)
}
