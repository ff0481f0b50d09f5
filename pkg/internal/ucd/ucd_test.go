package ucd

import (
	"cmp"
	"slices"
	"testing"
	"unicode"
)

func mustProperty(t *testing.T, name string) Set {
	t.Helper()
	set, ok := Property(name)
	if !ok {
		t.Fatalf("no property %q", name)
	}
	return set
}

func size(s Set) (n int) {
	for _, r := range s {
		n += int(r.Hi-r.Lo) + 1
	}
	return n
}

func TestSetsAreSortedAndHasFindsTheirEnds(t *testing.T) {
	others := []property{{"Space", Space}, {"Word", Word}, {"Numeric", Numeric}, {"OnigurumaWord", OnigurumaWord}, {"OnigurumaBareWord", OnigurumaBareWord}}
	others = append(others, []property{
		{"BertControl", BertControl}, {"BertBlank", BertBlank}, {"BertHan", BertHan}, {"BertAccent", BertAccent},
		{"Accent", Accent}, {"NmtControl", NmtControl}, {"NmtBlank", NmtBlank}, {"Punctuation", Punctuation},
	}...)
	for _, p := range slices.Concat(properties, others) {
		table := p.set.Table()
		if len(p.set) == 0 {
			t.Errorf("%s is empty", p.name)
		}
		for i, r := range p.set {
			if r.Hi < r.Lo || i > 0 && r.Lo <= p.set[i-1].Hi+1 || !p.set.Has(r.Lo) || !p.set.Has(r.Hi) || p.set.Has(r.Lo-1) || p.set.Has(r.Hi+1) {
				t.Errorf("%s is wrong around %U to %U", p.name, r.Lo, r.Hi)
			}
			if !table.Has(r.Lo) || !table.Has(r.Hi) || table.Has(r.Lo-1) || table.Has(r.Hi+1) {
				t.Errorf("the table of %s is wrong around %U to %U", p.name, r.Lo, r.Hi)
			}
		}
	}
}

// Regenerating the tables from another version of tokenizers changes ids. This is to make that a decision.
func TestVersions(t *testing.T) {
	for name, want := range map[string]int{"L": 141028, "N": 1911, "M": 2501, "P": 855, "S": 8514, "White_Space": 25} {
		if got := size(mustProperty(t, name)); got != want {
			t.Errorf("%s has %d characters, and %d in Unicode 16", name, got, want)
		}
	}
	if !slices.Equal(Space, mustProperty(t, "White_Space")) {
		t.Error(`\s is not White_Space`)
	}
	if n := mustProperty(t, "N"); size(Numeric) != size(n)+13 || !Numeric.Has(0x11DE0) || n.Has(0x11DE0) {
		t.Error("Digits does not follow Unicode 17")
	}
}

// Go's tables are an independent source for the characters that no recent version has touched.
func TestCategoriesAgreeWithGo(t *testing.T) {
	for _, name := range []string{"L", "Lu", "M", "N", "Nd", "P", "S", "Z"} {
		set := mustProperty(t, name)
		for r := range rune(0x860) {
			if set.Has(r) != unicode.Is(unicode.Categories[name], r) {
				t.Errorf("%s differs at %U", name, r)
			}
		}
	}
}

func TestFoldsFormCycles(t *testing.T) {
	if !slices.IsSortedFunc(Folds, func(a, b Fold) int { return cmp.Compare(a.From, b.From) }) {
		t.Error("Folds is not sorted")
	}
	next := map[rune]rune{}
	for _, f := range Folds {
		next[f.From] = f.To
	}
	for from, r := range next {
		for steps := 0; r != from; r, steps = next[r], steps+1 {
			if steps > 3 {
				t.Fatalf("%U is on no cycle", from)
			}
		}
	}
	if next['S'] != 's' || next['s'] != 'ſ' {
		t.Error("s does not fold with S and ſ")
	}
}

func TestPropertyNamesAreLoose(t *testing.T) {
	if !mustProperty(t, "old-ITALIC").Has(0x10300) || !mustProperty(t, "white space").Has(' ') {
		t.Error("a loose name gave another set")
	}
	if _, ok := Property("Klingon"); ok {
		t.Error("an unknown name was found")
	}
}
