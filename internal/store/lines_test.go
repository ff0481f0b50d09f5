package store

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzRangesThatMeetHoldEachLineOnce(f *testing.F) {
	long := strings.Repeat("x", 4095)
	for _, content := range []string{
		"a", "\n", "a\nbb\nccc\n", "a\r\n\r\nb\r\n \n\n", "\ufeffa\n\ufeff\n b\n数\n据", "a\n\xff\xfeb\nPAR1\n{\x00\nc", long + "\n" + long + "y\nz\n" + long + long + long,
	} {
		for _, step := range []uint16{0, 1, 2, 6, 4094, 4095, 4096, 9000} {
			if len(content) < 100 || step > 100 {
				f.Add(content, step)
			}
		}
	}
	f.Fuzz(func(t *testing.T, content string, step uint16) {
		path := filepath.Join(t.TempDir(), "lines")
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		file, width, seen := Local(path, nil), int64(step)+1, ""
		for from := int64(0); from < file.Size; from += width {
			lines, err := file.OpenLines(t.Context(), from, min(from+width, file.Size))
			if err != nil {
				t.Fatal(err)
			}
			data, err := io.ReadAll(lines)
			_ = lines.Close()
			if err != nil {
				t.Fatal(err)
			}
			if len(data) == 0 {
				continue
			}
			if seen != "" && (!strings.HasSuffix(seen, "\n") || !mayStartRange(data)) {
				t.Fatalf("a range starts with %q after %q", data, seen)
			}
			if codecOf([]byte(content)) == nil && lines.LinesBefore(t.Context()) != int64(strings.Count(seen, "\n")) {
				t.Fatalf("the wrong count of lines before byte %d", from)
			}
			seen += string(data)
			if Continues(lines) != (seen != content) {
				t.Fatalf("Continues is wrong after %q", seen)
			}
		}
		if seen != content {
			t.Fatalf("got %q", seen)
		}
	})
}
