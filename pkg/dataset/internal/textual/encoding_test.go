package textual

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Each line of the file has an encoding, and the names that the first release took for it.
func TestNamesKeepTheirMeaning(t *testing.T) {
	list, err := os.ReadFile("testdata/encodings.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		want, names, _ := strings.Cut(line, "\t")
		for name := range strings.FieldsSeq(names + strings.ToUpper(names)) {
			if e, err := encodingOf(name); err != nil || fmt.Sprint(e) != want {
				t.Errorf("%s is %v, want %s; error %v", name, e, want, err)
			}
		}
	}
	// The web maps the last two to an encoding that turns any file into one U+FFFD.
	for _, name := range []string{"klingon", "replacement", "iso-2022-kr"} {
		if CheckEncoding(name) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
