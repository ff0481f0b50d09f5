// Package output is where a tool's data goes: stdout, or a file that appears only when whole.
package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/term"

	"tokpipe/internal/atomicfile"
	"tokpipe/internal/pipe"
)

// ErrClosed means that the reader has gone, which is a normal end.
var ErrClosed = errors.New("the output was closed")

// File is a tool's output. Nothing that it has written looks finished before Commit.
type File struct {
	w          io.Writer
	stream     *os.File // stdout, a device or a named pipe
	file       *atomicfile.File
	compressor io.WriteCloser
	last       []byte
}

// Create opens path, or stdout for "" and "-". The endings .zst and .gz compress.
func Create(path string) (*File, error) {
	f := new(File)
	var err error
	switch info, statErr := os.Stat(path); {
	case path == "" || path == "-" || path == "/dev/stdout":
		f.stream = os.Stdout
	case statErr == nil && !info.Mode().IsRegular() && !info.IsDir():
		f.stream, err = os.OpenFile(path, os.O_WRONLY, 0)
	default:
		f.file, err = atomicfile.Create(path)
	}
	if err != nil {
		return nil, err
	}
	if f.w = f.file; f.stream != nil {
		pipe.Grow(f.stream)
		f.w = streamWriter{f.stream}
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".zst", ".zstd":
		f.compressor, _ = zstd.NewWriter(f.w) // only an option can fail
		f.w = f.compressor
	case ".gz":
		f.compressor = gzip.NewWriter(f.w)
		f.w = f.compressor
	}
	return f, nil
}

func (f *File) Write(p []byte) (int, error) {
	if err := f.writeHeld(); err != nil {
		return 0, err
	}
	return f.w.Write(p)
}

// Commit writes the bytes that WriteLast kept back, and gives a file its name.
func (f *File) Commit() error {
	if err := f.writeHeld(); err != nil {
		return err
	}
	if f.compressor != nil {
		if err := f.compressor.Close(); err != nil {
			return err
		}
	}
	if f.file != nil {
		return f.file.Commit()
	}
	// A network file system may report a full disk only now.
	return streamError(f.stream.Close())
}

// Abort removes an unfinished file. After Commit it does nothing.
func (f *File) Abort() {
	if f.file != nil {
		f.file.Abort()
	}
}

func (f *File) writeHeld() error {
	if len(f.last) == 0 {
		return nil
	}
	_, err := f.w.Write(f.last)
	f.last = nil
	return err
}

// WriteLast writes the bytes that make a stream look finished. A File keeps
// them until Commit, so that side files can be finished first.
func WriteLast(w io.Writer, p []byte) error {
	if f, ok := w.(*File); ok {
		f.last = append(f.last, p...)
		return nil
	}
	_, err := w.Write(p)
	return err
}

// Pipe returns the pipe that w's bytes go to unchanged, or nil.
func Pipe(w io.Writer) *os.File {
	if f := osFile(w); f != nil && pipe.Is(f) {
		return f
	}
	return nil
}

// IsTerminal reports whether w's bytes go to a terminal.
func IsTerminal(w io.Writer) bool {
	f := osFile(w)
	return f != nil && term.IsTerminal(int(f.Fd()))
}

func osFile(w io.Writer) *os.File {
	if f, ok := w.(*File); ok && f.compressor == nil {
		return f.stream
	}
	f, _ := w.(*os.File)
	return f
}

type streamWriter struct{ f *os.File }

func (s streamWriter) Write(p []byte) (int, error) {
	n, err := s.f.Write(p)
	return n, streamError(err)
}

func streamError(err error) error {
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return ErrClosed
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", strings.Replace(pathErr.Path, "/dev/stdout", "stdout", 1), pathErr.Err)
	}
	return err
}
