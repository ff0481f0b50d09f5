package merge

import (
	"iter"

	"tokpipe/pkg/internal/huge"
)

// EncodedWords is a sequence of words as ids, with their counts. It is read twice.
type EncodedWords = iter.Seq2[[]uint32, int64]

// pairUse is how often a pair occurs.
type pairUse struct {
	count  int64
	places int
	// list is where the next places go. It is nil for a pair that will never be merged.
	list []uint32
}

// layOutIDs fills the cells with the words' ids, and records their pairs.
func (t *text[S]) layOutIDs(parts []EncodedWords) error {
	groups := make([]*countGroups, len(parts))
	uses := make([]map[pair]*pairUse, len(parts))
	inParallel(len(parts), func(i int) { groups[i], uses[i] = countIDs(parts[i]) })
	// No word is counted as whole, since Permits may keep any from becoming a token. So the floor is MinCount.
	floor, err := t.placeGroups(groups)
	if err != nil {
		return err
	}
	for id := range t.tokens {
		t.lengths[id] = 1
	}
	t.pairs = newPairs(floor)
	t.recordIDs(uses)
	inParallel(len(parts), func(i int) { t.fillIDs(parts[i], groups[i], uses[i]) })
	return nil
}

func countIDs(words EncodedWords) (*countGroups, map[pair]*pairUse) {
	groups := newCountGroups()
	uses := map[pair]*pairUse{}
	for word, count := range words {
		groups.group(count).cells += len(word) + 1
		for i := 1; i < len(word); i++ {
			p := makePair(word[i-1], word[i])
			use := uses[p]
			if use == nil {
				use = new(pairUse)
				uses[p] = use
			}
			use.count += count
			use.places++
		}
	}
	return groups, uses
}

// recordIDs adds the pairs that may be merged, and gives each part its share of their lists.
func (t *text[S]) recordIDs(parts []map[pair]*pairUse) {
	totals := map[pair]pairUse{}
	for _, uses := range parts {
		for p, use := range uses {
			total := totals[p]
			totals[p] = pairUse{count: total.count + use.count, places: total.places + use.places}
		}
	}
	room := 0
	for p, total := range totals {
		if total.count >= t.pairs.floor && t.mayMerge(S(p.left()), S(p.right())) {
			room += total.places
		} else {
			delete(totals, p)
		}
	}
	free := huge.Make[uint32](room)
	for p, total := range totals {
		t.pairs.add(p, total.count, free[:total.places])
		for _, uses := range parts {
			if use := uses[p]; use != nil {
				use.list = free[:0]
				free = free[use.places:]
			}
		}
	}
}

func (t *text[S]) fillIDs(words EncodedWords, groups *countGroups, uses map[pair]*pairUse) {
	for word, count := range words {
		g := groups.group(count)
		t.cells[g.next-1] = t.gap
		for i, id := range word {
			t.cells[g.next+i] = S(id)
			if i == 0 {
				continue
			}
			if use := uses[makePair(word[i-1], id)]; use.list != nil {
				use.list = append(use.list, uint32(g.next+i-1))
			}
		}
		t.cells[g.next+len(word)] = t.gap
		g.next += len(word) + 1
	}
}
