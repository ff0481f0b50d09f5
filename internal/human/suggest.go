package human

import (
	"cmp"
	"strings"
	"unicode"
)

// Suggest returns "; did you mean X?" if word looks like a slip for one of the choices, and otherwise "".
func Suggest(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

// Nearest returns the choice that word is most likely a slip for, or "" if none is close.
// Case and punctuation do not count. Close is a third of the letters wrong, the start of a word in it, or else it with an ending.
func Nearest(word string, choices []string) string {
	typed := letters(word)
	if len(typed) == 0 {
		return ""
	}
	nearest := ""
	least := len(typed)/3*editCost + 1
	for _, choice := range choices {
		meant := letters(choice)
		// The lengths alone rule out most, which keeps a very long word cheap.
		if max(len(meant)-len(typed), len(typed)-len(meant))*editCost >= least {
			continue
		}
		if n := distance(typed, meant); n < least {
			nearest = choice
			least = n
		}
	}
	if nearest != "" && least <= editCost || len(typed) < 3 {
		return nearest
	}
	for _, choice := range choices {
		if strings.HasPrefix(string(letters(choice)), string(typed)) {
			return choice
		}
	}
	for _, choice := range choices {
		// A part counts only from the start of a word, since "text" is no slip for "context".
		words := strings.FieldsFunc(strings.ToLower(choice), unicode.IsPunct)
		for i := range words {
			if strings.HasPrefix(strings.Join(words[i:], ""), string(typed)) {
				return choice
			}
		}
	}
	return cmp.Or(nearest, shortFor(string(typed), choices))
}

// shortFor returns the longest choice that typed spells out further, as "validation" does "val".
func shortFor(typed string, choices []string) (short string) {
	longest := 2
	for _, choice := range choices {
		if meant := letters(choice); len(meant) > longest && strings.HasPrefix(typed, string(meant)) {
			short = choice
			longest = len(meant)
		}
	}
	return short
}

func letters(s string) []rune {
	var kept []rune
	for _, c := range strings.ToLower(s) {
		if !unicode.IsPunct(c) && !unicode.IsSpace(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// A swap of neighbours is the likeliest slip, so "quite" is nearer to "quiet" than to "quote".
const (
	editCost = 3
	swapCost = 2
)

// distance is the cost of the insertions, deletions, replacements and swaps that turn a into b.
func distance(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = (i + j) * editCost
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = editCost + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], swapCost+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
