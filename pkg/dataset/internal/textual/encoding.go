package textual

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"tokpipe/internal/human"
	"tokpipe/internal/plaintext"
)

// pythonNames are the names that the library's indexes lack in some spelling.
var pythonNames = map[string]encoding.Encoding{
	"": unicode.UTF8, "utf8sig": unicode.UTF8, "macroman": charmap.Macintosh, "cp932": japanese.ShiftJIS,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf32":   utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	"utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	"utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

// CheckEncoding reports a name that Options.Encoding cannot take.
func CheckEncoding(name string) error {
	_, err := encodingOf(name)
	return err
}

// encodingOf takes the names of Python, of the web and of IANA, in that order.
func encodingOf(name string) (encoding.Encoding, error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	if e := pythonNames[bare]; e != nil {
		return e, nil
	}
	for _, find := range []func(string) (encoding.Encoding, error){htmlindex.Get, ianaindex.IANA.Encoding} {
		for _, spelling := range []string{name, bare, strings.ReplaceAll(name, "_", "-")} {
			if e, _ := find(spelling); e != nil && e != encoding.Replacement {
				return e, nil
			}
		}
	}
	common := []string{"utf-8", "utf-16", "windows-1252", "latin1", "shift_jis", "gbk"}
	return nil, fmt.Errorf("%q is not a known encoding; some are %s%s", name, strings.Join(common, ", "), human.Suggest(name, common))
}

// toUTF8 decodes src and drops its byte order mark, which overrides name. With mend, bytes that are not UTF-8 become U+FFFD.
func toUTF8(src io.Reader, name string, mend bool) (io.Reader, error) {
	in := bufio.NewReaderSize(src, 16) // Longer reads go straight to src.
	head, err := in.Peek(4)
	if err != nil && err != io.EOF { //nolint:errorlint // the io.Reader contract
		return nil, err
	}
	e, err := encodingOf(cmp.Or(name, unmarkedUTF16(head)))
	if err != nil {
		return nil, err
	}
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	decoder := unicode.BOMOverride(e.NewDecoder())
	switch {
	case starts("\xff\xfe\x00\x00") || starts("\x00\x00\xfe\xff"): // BOMOverride does not know UTF-32's marks.
		decoder = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder()
	case e == unicode.UTF8 && !mend && !starts("\xff\xfe") && !starts("\xfe\xff"):
		// UTF-8 is not decoded, which would cost a copy and hide its invalid bytes.
		_, err = in.Discard(len(head) - len(plaintext.TrimBOM(head)))
		return in, err
	}
	return transform.NewReader(in, decoder), nil
}

// unmarkedUTF16 names the encoding of a head in which every other byte is zero, as in ASCII saved as UTF-16.
func unmarkedUTF16(head []byte) string {
	switch {
	case len(head) < 4:
	case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return "utf-16le"
	case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return "utf-16be"
	}
	return ""
}
