package dataset_test

import (
	"testing"

	"tokpipe/pkg/dataset"
)

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ about, encoding, content, want string }{
		{"GB18030 that holds U+FFFD", "gb18030", "\xd6\xd0\x84\x31\xa4\x37\x94\x39\xfc\x36", "中\ufffd😀"},
		{"UTF-32LE with a mark", "", "\xff\xfe\x00\x00a\x00\x00\x00\xfd\xff\x00\x00\x00\xf6\x01\x00", "a\ufffd😀"},
		{"UTF-32BE with a mark", "", "\x00\x00\xfe\xff\x00\x00\x00a\x00\x00\xff\xfd", "a\ufffd"},
		{"UTF-32 by name", "utf_32", "a\x00\x00\x00\xfd\xff\x00\x00", "a\ufffd"},
		{"UTF-16LE with a mark", "", utf16LE("\ufeff中\ufffd😀"), "中\ufffd😀"},
		{"UTF-16BE with a mark", "", "\xfe\xff\x4e\x2d", "中"},
		{"UTF-16LE without a mark", "", utf16LE("ab中"), "ab中"},
		{"UTF-16BE without a mark", "", "\x00a\x00b\x4e\x2d", "ab中"},
		{"UTF-8's mark overrides a name", "cp1252", "\ufeffé", "é"},
		{"UTF-16's mark overrides a name", "utf-8", utf16LE("\ufeffé"), "é"},
		{"UTF-32's mark overrides a name", "utf-16", "\xff\xfe\x00\x00\xe9\x00\x00\x00", "é"},
		{"a file shorter than a mark", "latin-1", "\xe9", "é"},
		{"bytes that Shift JIS lacks", "cp932", "\x82\xa0\xffb", "あ\ufffdb"},
		{"half a character of UTF-16", "", utf16LE("\ufeffa") + "\x00\xd8" + utf16LE("b"), "a\ufffdb"},
	} {
		t.Run(c.about, func(t *testing.T) {
			read(t, "a.txt", c.content, dataset.Options{Encoding: c.encoding}).want(t, `{"text":"`+c.want+`"}`+"\n")
		})
	}
}

func TestInvalidUTF8IsRefusedUnderEveryName(t *testing.T) {
	const place = "a.txt:2: invalid UTF-8 at byte 4 (0xE9)"
	for _, name := range []string{"", "UTF-8", "utf_8_sig", "csUTF8", "unicode-1-1-utf-8"} {
		read(t, "a.txt", "ok\ncaf\xe9\n", dataset.Options{Encoding: name}).wantError(t, place)
	}
	read(t, "a.txt", "\ufeffok\ncaf\xe9\n", dataset.Options{Encoding: "cp1252"}).wantError(t, place)
}
