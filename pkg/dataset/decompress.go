package dataset

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// decompress undoes what package input does not: only hfstream links these.
func decompress(src io.Reader, head []byte) io.Reader {
	switch {
	case len(head) == 6 && string(head[:3]) == "BZh" && (string(head[4:]) == "1A" || string(head[4:]) == "\x17\x72"):
		return decompressor{bzip2.NewReader(src), "bzip2"}
	case string(head) == "\xfd7zXZ\x00":
		return decompressor{&lazyXZ{src: src}, "xz"}
	case bytes.HasPrefix(head, []byte("\x04\x22\x4d\x18")):
		return decompressor{lz4.NewReader(src), "lz4"}
	}
	return src
}

type decompressor struct {
	io.Reader
	codec string
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the %s data is cut off; copy or make it again", d.codec)
	}
	return n, err
}

// lazyXZ puts off reading the header, so that its errors are reported like the others.
type lazyXZ struct {
	src io.Reader
	z   *xz.Reader
}

func (l *lazyXZ) Read(p []byte) (n int, err error) {
	if l.z == nil {
		if l.z, err = xz.NewReader(l.src); err != nil {
			return 0, err
		}
	}
	return l.z.Read(p)
}
