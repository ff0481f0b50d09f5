// Package input opens what the tools read: a file, a named pipe or stdin,
// plain or compressed.
package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/term"

	"tokpipe/internal/pipe"
)

// ErrTerminal means that the tool would wait for someone to type its input.
var ErrTerminal = errors.New("no input: name a file, or pipe something in")

// Reader yields an input's decompressed bytes. Its errors, but for io.EOF, name the input.
type Reader struct {
	// Name is the path as given, or "stdin".
	Name string
	// Seekable is true for a regular file opened by name: it can be read again,
	// and a --part slices it.
	Seekable bool

	src     *bufio.Reader
	sniffed bool
	codec   string
	err     error
	closers []func()
}

// Open opens path, or stdin for "-". A read that is waiting ends when ctx does.
func Open(ctx context.Context, path string) (*Reader, error) {
	if path == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, ErrTerminal
		}
		return NewReader(pipe.Interruptible(ctx, os.Stdin), "stdin"), nil
	}
	if err := Check(path); err != nil {
		return nil, err
	}
	f, err := pipe.Open(ctx, path)
	if err != nil {
		return nil, describe(path, err)
	}
	r := NewReader(pipe.Interruptible(ctx, f), path)
	r.Seekable = IsFile(path)
	r.closers = append(r.closers, func() { _ = f.Close() })
	return r, nil
}

// NewReader decompresses src if its first bytes are zstd's or gzip's. It reads nothing yet.
func NewReader(src io.Reader, name string) *Reader {
	return &Reader{Name: name, src: bufio.NewReader(src)}
}

// Check reports a path that Open would refuse, so that a typing error in the
// last of many names does not wait for the others to be read.
func Check(paths ...string) error {
	for _, path := range paths {
		if path == "-" {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return describe(path, err)
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder: name its files, or read it with hfstream", path)
		}
	}
	return nil
}

// IsFile reports whether path is a regular file, and not a name for an inherited descriptor.
func IsFile(path string) bool {
	if path == "-" || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// TotalSize is how many bytes reading all of paths will yield, or 0 if that is not known.
func TotalSize(paths []string) (total int64) {
	for _, path := range paths {
		if !IsFile(path) {
			return 0
		}
		f, err := os.Open(path)
		if err != nil {
			return 0
		}
		var head [4]byte
		n, _ := io.ReadFull(f, head[:])
		size, _ := f.Seek(0, io.SeekEnd)
		_ = f.Close()
		if codecOf(head[:n]) != "" {
			return 0
		}
		total += size
	}
	return total
}

func (r *Reader) Read(p []byte) (int, error) {
	if err := r.sniff(); err != nil {
		return 0, err
	}
	n, err := r.src.Read(p)
	return n, r.fail(err)
}

// Peek returns the next n bytes, at most 4096, without consuming them. It
// returns fewer, and no error, at the end of the input.
func (r *Reader) Peek(n int) ([]byte, error) {
	if err := r.sniff(); err != nil {
		return nil, err
	}
	head, err := r.src.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, r.fail(err)
}

// Close releases the file and the decompressor. It leaves stdin open.
func (r *Reader) Close() error {
	for _, release := range r.closers {
		release()
	}
	r.closers = nil
	return nil
}

func (r *Reader) sniff() error {
	if r.sniffed {
		return r.err
	}
	r.sniffed = true
	head, err := r.src.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return r.fail(err)
	}
	switch r.codec = codecOf(head); r.codec {
	case "zstd":
		// A window of 2 GiB is what zstd --long=31 writes; memory is taken only as needed.
		z, err := zstd.NewReader(r.src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<31))
		if err != nil {
			return r.fail(err)
		}
		r.src = bufio.NewReader(z)
	case "gzip":
		z, err := gzip.NewReader(r.src)
		if err != nil {
			return r.fail(err)
		}
		r.src = bufio.NewReader(z)
	}
	return nil
}

func codecOf(head []byte) string {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || skippableFrame:
		return "zstd"
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return "gzip"
	}
	return ""
}

// fail names the input in err and remembers it, since bufio reports an error only once.
func (r *Reader) fail(err error) error {
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // the io.Reader contract
		return err
	case r.codec != "" && errors.Is(err, io.ErrUnexpectedEOF):
		r.err = fmt.Errorf("%s: the %s data is cut off; copy or make it again", r.Name, r.codec)
	case r.codec != "":
		r.err = fmt.Errorf("%s: cannot decompress (%s): %w", r.Name, r.codec, err)
	default:
		r.err = describe(r.Name, err)
	}
	return r.err
}

func describe(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
