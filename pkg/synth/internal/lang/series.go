package lang

import (
	"math"
	"slices"
)

// The bounds of a series, which keep its sum from overflowing.
const (
	maxSeries = 1000
	maxMember = 1e15
)

func (p *lineParser) seriesFunction(name string, args []expr) expr {
	at, slot := p.at, p.slot()
	give := func(fill func(m *Machine, dst []int64) []int64) expr {
		return expr{typ: aSeries, random: name == "series", series: func(m *Machine) []int64 {
			m.series[slot] = fill(m, m.series[slot][:0])
			return m.series[slot]
		}}
	}
	if name == "series" {
		count, low, high := p.integerOf(args[0], 0, maxSeries), p.integerOf(args[1], -maxMember, maxMember), p.numberOf(args[2])
		return give(func(m *Machine, dst []int64) []int64 {
			from := low(m)
			choices := int(m.integer(at, high(m), from, maxMember)-from) + 1
			for range count(m) {
				dst = append(dst, from+int64(m.Below(choices)))
			}
			return dst
		})
	}
	p.want(args[0], aSeries)
	s := args[0].series
	switch name {
	case "len":
		return giveNumber(func(m *Machine) number { return whole(int64(len(s(m)))) })
	case "sum":
		return giveNumber(func(m *Machine) number {
			var total int64
			for _, n := range s(m) {
				total += n
			}
			return whole(total)
		})
	case "min", "max":
		if len(args) == 2 {
			panic(at.errorf("%s takes two numbers, or one series", name))
		}
		extreme := map[string]func([]int64) int64{"min": slices.Min[[]int64], "max": slices.Max[[]int64]}[name]
		return giveNumber(func(m *Machine) number {
			if members := s(m); len(members) > 0 {
				return whole(extreme(members))
			}
			m.fail(at, "an empty series has no %s", name)
			return whole(0)
		})
	case "sort", "reverse":
		arrange := map[string]func([]int64){"sort": slices.Sort[[]int64], "reverse": slices.Reverse[[]int64]}[name]
		return give(func(m *Machine, dst []int64) []int64 {
			dst = append(dst, s(m)...)
			arrange(dst)
			return dst
		})
	case "slice":
		from, to := p.integerOf(args[1], 0, math.MaxInt64), p.integerOf(args[2], 0, math.MaxInt64)
		return give(func(m *Machine, dst []int64) []int64 {
			members := s(m)
			last := min(to(m), int64(len(members)))
			return append(dst, members[min(from(m), last):last]...)
		})
	}
	bound, keeps := p.integerOf(args[1], -maxMember, maxMember), func(n, k int64) bool { return n > k }
	if name == "multiples" {
		bound, keeps = p.integerOf(args[1], 1, maxMember), func(n, k int64) bool { return n%k == 0 }
	}
	return give(func(m *Machine, dst []int64) []int64 {
		k := bound(m)
		for _, n := range s(m) {
			if keeps(n, k) {
				dst = append(dst, n)
			}
		}
		return dst
	})
}
