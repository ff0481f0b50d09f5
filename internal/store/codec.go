package store

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// codec is a kind of compression, which is told by a file's first bytes and never by its name.
type codec struct {
	name   string
	starts func(head []byte) bool
	open   func(io.Reader) (io.Reader, error)
}

const codecMagicLength = 6

var codecs = []codec{
	{"zstd", startsZstd, func(r io.Reader) (io.Reader, error) {
		// A window of 2 GiB is what zstd --long=31 writes; memory is taken only as needed.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<31))
	}},
	{"gzip", startsWith("\x1f\x8b\x08"), func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"bzip2", startsBzip2, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{"xz", startsWith("\xfd7zXZ\x00"), openXz},
	{"lz4", startsWith("\x04\x22\x4d\x18"), func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
}

func codecOf(head []byte) *codec {
	for i := range codecs {
		if codecs[i].starts(head) {
			return &codecs[i]
		}
	}
	return nil
}

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

func startsZstd(head []byte) bool {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	return skippableFrame || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd"))
}

// startsBzip2 also wants the mark of a block or of the end, since a text may begin with "BZh".
func startsBzip2(head []byte) bool {
	return len(head) >= 6 && string(head[:3]) == "BZh" && (string(head[4:6]) == "1A" || string(head[4:6]) == "\x17\x72")
}

func openXz(r io.Reader) (io.Reader, error) {
	return xz.NewReader(bufio.NewReader(&xzSource{Reader: r}))
}

// xzSource must end in a footer, since the library takes a cut between two blocks for the end.
type xzSource struct {
	io.Reader
	tail []byte // the last two bytes, without the zeros that may pad a stream
}

func (s *xzSource) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	seen := append(s.tail, bytes.TrimRight(p[:n], "\x00")...)
	s.tail = append(seen[:0], seen[max(len(seen)-2, 0):]...)
	if err == io.EOF && string(s.tail) != "YZ" { //nolint:errorlint // the io.Reader contract
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Decompress returns data itself unless it is compressed. Errors call it name.
func Decompress(data []byte, name string) ([]byte, error) {
	if codecOf(data) == nil {
		return data, nil
	}
	return io.ReadAll(NewReader(bytes.NewReader(data), name))
}
