package human

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for in, want := range map[string]int64{"15B": 15e9, "900M": 9e8, "80k": 8e4, "1.5e9": 15e8, "15_000_000_000": 15e9, "010": 10, "0": 0, "1.1k": 1100} {
		if got, err := ParseCount(in); got != want || err != nil {
			t.Errorf("ParseCount(%q) = %d, %v", in, got, err)
		}
	}
	for _, in := range []string{"", "-1", "1.5", "1,000", "1e30", "0x10", "3MiB", "nan", "1__0"} {
		if got, err := ParseCount(in); err == nil {
			t.Errorf("ParseCount(%q) = %d, want an error", in, got)
		}
	}
	for in, want := range map[string]int64{"512MiB": 512 << 20, "2GB": 2e9, "15B": 15, "1.5 KiB": 1536} {
		if got, err := ParseSize(in); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v", in, got, err)
		}
	}
}

func TestFormat(t *testing.T) {
	for got, want := range map[string]string{
		Exact(-123456): "-123,456", Exact(1234567): "1,234,567", Count(999_600): "1M", Count(12): "12",
		Size(1_234_000): "1.23 MB", Plural(1, "row"): "1 row", Plural(2000, "row"): "2,000 rows",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPrintableSpellsOutWhatSteersATerminal(t *testing.T) {
	got := Printable("a\x1b[2J\r\n\x7f\u009b\x9b\u202e \"é\\中\ufffd")
	if want := `a\x1b[2J\r\n\x7f\u009b\x9b\u202e "é\中` + "\ufffd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSharesAndNumbers(t *testing.T) {
	for in, want := range map[string]float64{"10%": 0.1, "0.1%": 0.001, "0.7%": 0.007, "1/10": 0.1, ".5": 0.5, "5e-2": 0.05, "0": 0, "0%": 0, "+0.5": 0.5, "0x1p-2": 0.25, "-1": -1} {
		if got, err := ParseShare(in); got != want || err != nil {
			t.Errorf("ParseShare(%q) = %v, %v", in, got, err)
		}
	}
	for _, in := range []string{"", "%", "10%%", "1/0", "0,1", "ten"} {
		if got, err := ParseShare(in); err == nil {
			t.Errorf("ParseShare(%q) = %v, want an error", in, got)
		}
	}
	for in, want := range map[string]float64{"50k": 50_000, "1.2345k": 1234.5, "0.5": 0.5, "19.": 19} {
		if got, err := ParseNumber(in); got != want || err != nil {
			t.Errorf("ParseNumber(%q) = %v, %v", in, got, err)
		}
	}
	if got, err := ParseNumber("10%"); err == nil {
		t.Errorf("a percentage of nothing is %v", got)
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"-t", "--to", "--total", "--field", "--shuffle-buffer", "--shuffle", "--max-tokens", "--seq-len", "context"}
	for word, want := range map[string]string{
		"--feild": "--field", "--totl": "--total", "-T": "-t", "--SEQ_LEN": "--seq-len", "--shufle": "--shuffle",
		"--max": "--max-tokens", "--buffer": "--shuffle-buffer", "-x": "", "text": "", "--go": "", "--banana": "", "": "", "--": "",
		"--total-tokens": "--total", "--shuffle-buffer-length-in-docs": "--shuffle-buffer", "--tomato": "",
		strings.Repeat("x", 5000): "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}
