package mix

import (
	"cmp"
	"math"
	"slices"

	"tokpipe/pkg/mix/internal/cache"
)

var infinite = math.Inf(1)

// demand is what a mix takes from its sources, if documents were as fine as sand.
type demand struct {
	// wanted is by source, over all its epochs. It may be infinite.
	wanted []float64
	// firstDry is the source that is read to its end first, or -1, and dryAt the size that the mix then has.
	firstDry int
	dryAt    float64
}

// demand works out the mix from the amount in one epoch of each source. With nil, they all go on for ever.
func (m *mixer) demand(sizes []float64) demand {
	n := len(m.sources)
	if sizes == nil {
		sizes = slices.Repeat([]float64{infinite}, n)
	}
	total, epochs := orInfinite(m.total), 1.0
	if m.opt.OnDry == Repeat {
		epochs = orInfinite(cmp.Or(m.opt.MaxEpochs, unlimited))
	}
	weights, limits, supplies := make([]float64, n), make([]float64, n), make([]float64, n)
	for i, s := range m.sources {
		weights[i], _ = s.weight.Float64()
		limits[i] = infinite
		if s.Budget != nil {
			limits[i] = float64(*s.Budget)
		}
		// A source that fails ends as one does at its budget: the others carry on.
		if sizes[i] < limits[i] && s.Failed {
			limits[i] = sizes[i]
		}
		if sizes[i] > 0 {
			supplies[i] = sizes[i] * epochs
		}
	}
	if m.opt.Sequential {
		return m.inTurn(total, weights, limits, sizes, supplies)
	}

	// Each source has given its weight times a level, up to what it can give.
	at := func(level float64) (given []float64, sum float64) {
		given = make([]float64, n)
		for i := range n {
			if weights[i] > 0 {
				given[i] = min(weights[i]*level, limits[i], supplies[i])
			}
			sum += given[i]
		}
		return given, sum
	}
	d, level, dryLevel := demand{firstDry: -1}, infinite, infinite
	for i := range n {
		if sizes[i] < limits[i] && sizes[i]/weights[i] < dryLevel {
			d.firstDry, dryLevel = i, sizes[i]/weights[i]
		}
		if supplies[i] < limits[i] && m.stopsWhenDry() {
			level = min(level, supplies[i]/weights[i])
		}
	}
	if _, sum := at(level); sum > total {
		// The bits of positive floats are in their order, so 64 halvings find the level.
		low, high := uint64(0), math.Float64bits(level)
		for low < high {
			middle := low + (high-low)/2
			if _, sum := at(math.Float64frombits(middle)); sum < total {
				low = middle + 1
			} else {
				high = middle
			}
		}
		level = math.Float64frombits(low)
	}
	d.wanted, _ = at(level)
	_, d.dryAt = at(dryLevel)
	return d
}

func (m *mixer) inTurn(total float64, weights, limits, sizes, supplies []float64) demand {
	d := demand{wanted: make([]float64, len(weights)), firstDry: -1}
	var done, weightLeft float64
	for _, w := range weights {
		weightLeft += w
	}
	for i, w := range weights {
		asked := limits[i]
		if m.opt.Total > 0 && m.opt.weighted() {
			asked = min(asked, (total-done)*w/weightLeft)
		} else if m.opt.Total > 0 {
			asked = min(asked, total-done)
		}
		if sizes[i] < asked && d.firstDry < 0 {
			d.firstDry, d.dryAt = i, done+sizes[i]
		}
		d.wanted[i] = min(asked, supplies[i])
		done, weightLeft = done+d.wanted[i], weightLeft-w
		if supplies[i] < asked && m.stopsWhenDry() {
			break
		}
	}
	return d
}

func orInfinite(n int64) float64 {
	if n == unlimited {
		return infinite
	}
	return float64(n)
}

// estimate is the size of a chunked source, from those of its chunks that are known.
type estimate struct {
	survey *survey
	known  map[int]cache.Totals
	// basis is what the yield of the other chunks is taken from.
	basis cache.Totals
}

func (e *estimate) learn(index int, t cache.Totals) {
	if _, again := e.known[index]; !again {
		e.known[index] = t
		e.basis.Add(t)
	}
}

// amount is that of one chunk. One that is not known is taken at factor times its estimate.
func (e *estimate) amount(u Unit, index int, factor float64) float64 {
	if t, ok := e.known[index]; ok {
		return float64(u.of(t))
	}
	return factor * float64(u.of(e.basis)) * float64(e.survey.pieces[index].Bytes) / float64(max(e.basis.Covered, 1))
}

func (e *estimate) size(u Unit) (sum float64) {
	for i := range e.survey.pieces {
		sum += e.amount(u, i, 1)
	}
	return sum
}

// reach is how many chunks it takes to give wanted.
func (e *estimate) reach(u Unit, wanted, factor float64) (count int) {
	for sum := 0.0; sum < wanted && count < len(e.survey.pieces); count++ {
		sum += e.amount(u, count, factor)
	}
	return count
}
