package textual

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// CheckEncoding reports a name that Options.Encoding cannot take.
func CheckEncoding(name string) error {
	_, _, err := decoderOf(name)
	return err
}

// decoderOf takes the names of the web, of IANA and of Python. UTF-8 has no decoder.
func decoderOf(name string) (decoder transform.Transformer, lossy bool, err error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	switch bare {
	case "", "utf8", "utf8sig":
		return nil, false, nil
	case "utf16", "utf16le":
		return utf16Decoder{order: binary.LittleEndian}, false, nil
	case "utf16be":
		return utf16Decoder{order: binary.BigEndian}, false, nil
	case "utf32", "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder(), true, nil
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder(), true, nil
	case "macroman":
		name = "macintosh"
	case "cp932":
		name = "shift_jis"
	}
	for _, find := range []func(string) (encoding.Encoding, error){htmlindex.Get, ianaindex.IANA.Encoding} {
		for _, spelling := range []string{name, bare, strings.ReplaceAll(name, "_", "-")} {
			if e, _ := find(spelling); e != nil && e != encoding.Replacement {
				return e.NewDecoder(), true, nil
			}
		}
	}
	return nil, false, fmt.Errorf("%q is not a known encoding; try windows-1252, utf-16, shift_jis or gbk", name)
}

// toUTF8 decodes src and drops its byte order mark.
func toUTF8(src io.Reader, name string) (out io.Reader, lossy string, err error) {
	in := bufio.NewReader(src)
	head, err := in.Peek(4)
	if err != nil && err != io.EOF { //nolint:errorlint // the io.Reader contract
		return nil, "", err
	}
	if name == "" && len(head) == 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) {
		name = map[bool]string{false: "utf-16le", true: "utf-16be"}[head[0] == 0] // two ASCII characters, without a mark
	}
	for _, m := range [][2]string{{"\xef\xbb\xbf", "utf-8"}, {"\xff\xfe\x00\x00", "utf-32le"}, {"\x00\x00\xfe\xff", "utf-32be"}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"}} {
		if bytes.HasPrefix(head, []byte(m[0])) {
			name = m[1]
			_, _ = in.Discard(len(m[0]))
			break
		}
	}
	decoder, isLossy, err := decoderOf(name)
	if decoder == nil {
		return in, "", err
	}
	if isLossy {
		lossy = name
	}
	return transform.NewReader(in, decoder), lossy, nil
}

// utf16Decoder writes half a character as invalid UTF-8, so that its row is
// refused. The library's would write U+FFFD, which a sound file may hold too.
type utf16Decoder struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d utf16Decoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		c, size := rune(0xd800), 1
		if len(rest) >= 2 {
			c, size = rune(d.order.Uint16(rest)), 2
		}
		if utf16.IsSurrogate(c) && len(rest) >= 4 {
			if pair := utf16.DecodeRune(c, rune(d.order.Uint16(rest[2:]))); pair != utf8.RuneError {
				c, size = pair, 4
			}
		}
		switch {
		case !utf16.IsSurrogate(c):
			written += utf8.EncodeRune(dst[written:], c)
		case len(rest) < 4 && !atEOF:
			return written, read, transform.ErrShortSrc
		default:
			dst[written] = 0xff
			written++
		}
		read += size
	}
	return written, read, nil
}
