package store

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

func TestXzThatIsCutAnywhereIsAnError(t *testing.T) {
	text := strings.Repeat("{\"text\":\"abcd\"}\n", 3)
	var stored bytes.Buffer
	w, _ := xz.WriterConfig{BlockSize: 16}.NewWriter(&stored)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	whole := stored.Bytes()
	for n := codecMagicLength; n < len(whole); n++ {
		if got, err := Decompress(whole[:n], "in"); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("%d of %d bytes gave %q, %v", n, len(whole), got, err)
		}
	}
	padded := bytes.Repeat(append(whole, make([]byte, 8192)...), 2)
	if got, err := Decompress(padded, "in"); err != nil || string(got) != text+text {
		t.Errorf("two padded streams gave %q, %v", got, err)
	}
}
