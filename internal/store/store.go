// Package store is the one place that opens, lists, decompresses and creates,
// wherever the bytes live.
//
// Files, pipes and descriptors are built in. Any other kind of storage is an
// Object, which a tool links only if it names the Scheme that finds it.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tokpipe/internal/lazy"
	"tokpipe/internal/plaintext"
)

// Object is stored bytes of which any range can be read, and any number at once.
type Object interface {
	Size(ctx context.Context) (int64, error)
	// Open reads length bytes from offset, or all the rest if length is negative.
	Open(ctx context.Context, offset, length int64) io.ReadCloser
}

// Scheme is a kind of storage. It returns the files that one of its URLs names.
type Scheme func(ctx context.Context, url string) ([]File, error)

// File is something to read: a local file, a stream, or a remote Object.
type File struct {
	// Name is a local path, "stdin", or what messages call a remote file.
	Name string
	// Size is -1 if it is not known.
	Size   int64
	Remote Object

	stream  io.Reader // for "-"
	regular bool
	place   *aheadFile // set by Ahead.Add
}

const stdinName = "stdin"

// Local returns the file at path. "-" is stdin, or the process's own if stdin is nil.
func Local(path string, stdin io.Reader) File {
	if path == "-" {
		if stdin == nil {
			stdin = os.Stdin
		}
		return File{Name: stdinName, Size: -1, stream: stdin}
	}
	info, err := os.Lstat(path)
	isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
	if isLink {
		info, err = os.Stat(path)
	}
	// The search for a descriptor costs a call for each folder of the path.
	mayBeDescriptor := isLink || strings.Trim(filepath.Base(path), "0123456789") == ""
	if err != nil || !info.Mode().IsRegular() || mayBeDescriptor && isDescriptor(path) {
		return File{Name: path, Size: -1}
	}
	return File{Name: path, Size: info.Size(), regular: true}
}

// IsStream reports whether f can be read only once, as stdin and pipes can.
func (f File) IsStream() bool { return f.Remote == nil && !f.regular }

// IsFile reports whether path is a regular file, and not a name for a descriptor.
func IsFile(path string) bool { return Local(path, nil).regular }

// Check reports a path that Open would refuse, so that a typing error in the
// last of many names does not wait for the others to be read.
func Check(paths ...string) error {
	for _, path := range paths {
		if path == "-" {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil && strings.Contains(path, "://"):
			return urlError(path)
		case err != nil:
			return Describe(path, err)
		case info.IsDir():
			return fmt.Errorf("%s is a folder: name its files, or read it with hfstream", path)
		}
		if err := CheckNotOutput(path); err != nil {
			return err
		}
	}
	return nil
}

var urlScheme = lazy.Regexp(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

// RefuseURL is for a place that must be local. Taken as a path, s3://a/b would be made as the folder s3:/a/b.
// The error shows only the scheme, since the rest may hold a secret.
func RefuseURL(path, cure string) error {
	if scheme := urlScheme().FindString(path); scheme != "" {
		return fmt.Errorf("%s... is a URL, and this takes a local path; %s", scheme, cure)
	}
	return nil
}

// urlError leaves out all but the scheme, since the rest may hold a secret.
func urlError(url string) error {
	scheme, _, _ := strings.Cut(url, "://")
	return fmt.Errorf("an input is a URL, which only hfstream reads; pipe it from there: hfstream %s://... | ...", scheme) //nolint:staticcheck // a command line
}

// TotalSize is how many bytes reading all of paths will yield, or 0 if that is not known.
func TotalSize(ctx context.Context, paths []string) (total int64) {
	for _, path := range paths {
		f := Local(path, nil)
		if f.IsStream() {
			return 0
		}
		r, err := f.Open(ctx)
		if err != nil {
			return 0
		}
		head, _ := r.src.Peek(codecMagicLength)
		compressed := codecOf(head) != nil
		_ = r.Close()
		if compressed {
			return 0
		}
		total += f.Size
	}
	return total
}

// maxSmallFile bounds what ReadText takes for a list, a template or a setting.
const maxSmallFile = 256 << 20

// ReadText returns all of a small text file, decompressed and without its byte order mark.
func (f File) ReadText(ctx context.Context) ([]byte, error) {
	r, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxSmallFile+1))
	if len(text) > maxSmallFile {
		err = fmt.Errorf("%s is over %d MiB: is it the right file?", r.Name, maxSmallFile>>20)
	}
	return plaintext.TrimBOM(text), err
}

// Describe puts name in front of err, in place of the call and the path that the system gave it.
func Describe(name string, err error) error {
	if strings.HasPrefix(err.Error(), name+": ") {
		return err
	}
	return Locate(name, Cause(err))
}

// Cause is err without the call and the path that the system gave it.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
