// Package part names one of the N disjoint slices of a large job.
package part

import (
	"fmt"
	"strings"

	"tokpipe/internal/human"
)

// Part is slice Index, from 0, of Count. The zero value is the whole job.
type Part struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Parse reads I/N. The empty string is the whole job.
func Parse(s string) (Part, error) {
	if s == "" {
		return Part{}, nil
	}
	i, n, _ := strings.Cut(s, "/")
	index, err1 := human.ParseInt(i)
	count, err2 := human.ParseInt(n)
	if err1 != nil || err2 != nil || index < 0 || index >= count {
		return Part{}, fmt.Errorf("%q is not a part: write I/N with I from 0 to N-1, such as 0/4", s)
	}
	return Part{index, count}, nil
}

func (p Part) String() string { return fmt.Sprintf("%d/%d", p.Index, max(p.Count, 1)) }

// Whole reports whether p is all of the job.
func (p Part) Whole() bool { return p.Count <= 1 }

// Has reports whether item n, from 0, falls to p when items are dealt out in turn.
func (p Part) Has(n int64) bool { return p.Whole() || n%int64(p.Count) == int64(p.Index) }

// Share is how many of total items fall to p. The shares of all parts add up to total.
func (p Part) Share(total int64) int64 {
	if p.Whole() {
		return total
	}
	share := total / int64(p.Count)
	if int64(p.Index) < total%int64(p.Count) {
		share++
	}
	return share
}
