package part

import "testing"

func TestShareCountsWhatHasDealsOut(t *testing.T) {
	for _, count := range []int{1, 3, 16} {
		sum := int64(0)
		for index := range count {
			p, has := Part{index, count}, int64(0)
			for n := range int64(10) {
				if p.Has(n) {
					has++
				}
			}
			if p.Share(10) != has {
				t.Errorf("%v: share %d, has %d", p, p.Share(10), has)
			}
			sum += has
		}
		if sum != 10 {
			t.Errorf("%d parts hold %d of 10", count, sum)
		}
	}
}

func TestParseRefusesNonsense(t *testing.T) {
	for _, s := range []string{"4/4", "-1/4", "1", "0/0", "a/b", "1/2/3"} {
		if p, err := Parse(s); err == nil {
			t.Errorf("Parse(%q) = %v", s, p)
		}
	}
}
