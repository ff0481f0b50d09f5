package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"tokpipe/internal/pipe"
)

// ErrTerminal means that the tool would wait for someone to type its input.
var ErrTerminal = errors.New("no input: name a file, or pipe something in")

// Reader yields a file's decompressed bytes. Its errors, but for io.EOF, name the file.
type Reader struct {
	File

	src     *bufio.Reader
	stored  counter
	sniffed bool
	codec   *codec
	err     error
	local   *os.File
	watch   *watch
	closers []io.Closer

	warn func(string) // nil if nobody would hear
	// garbage counts the bytes after the compressed data, unless they are only padding.
	garbage int64
	// ahead is the file's place among those that are decompressed at once, or nil.
	ahead *aheadFile
}

// Open opens Local(path, stdin).
func Open(ctx context.Context, path string, stdin io.Reader) (*Reader, error) {
	return Local(path, stdin).Open(ctx)
}

// Open reads nothing yet. A read that is waiting ends when ctx does.
func (f File) Open(ctx context.Context) (*Reader, error) {
	if f.place != nil && f.place.claim() {
		return f.place.open(ctx)
	}
	return f.open(ctx)
}

func (f File) open(ctx context.Context) (*Reader, error) {
	r := &Reader{File: f, warn: warnerOf(ctx)}
	switch stream := f.stream.(type) {
	case nil:
		if err := r.openNamed(ctx); err != nil {
			return nil, err
		}
	case *os.File:
		if term.IsTerminal(int(stream.Fd())) {
			return nil, ErrTerminal
		}
		info, _ := stream.Stat()
		if err := refuseOutput(f.Name, info, false); err != nil {
			return nil, err
		}
		r.watch = newWatch(ctx, stream, "")
		r.stored.Reader = watched{pipe.Interruptible(ctx, stream), r.watch}
	default:
		// A caller's reader may block for ever, so a goroutine does the waiting.
		from, to := io.Pipe()
		go func() {
			_, err := io.Copy(to, stream)
			to.CloseWithError(err)
		}()
		context.AfterFunc(ctx, func() { to.CloseWithError(context.Cause(ctx)) })
		r.stored.Reader, r.closers = from, []io.Closer{from}
	}
	r.src = bufio.NewReader(&r.stored)
	return r, nil
}

func (r *Reader) openNamed(ctx context.Context) (err error) {
	if r.Remote != nil {
		body := r.Remote.Open(ctx, 0, -1)
		r.stored.Reader, r.closers = body, []io.Closer{body}
		return nil
	}
	if r.local, err = r.openLocal(ctx); err != nil {
		return err
	}
	r.closers = []io.Closer{r.local}
	r.watch = newWatch(ctx, r.local, r.Name)
	if r.regular && r.watch != nil {
		r.Size = r.watch.was.Size() // It may have been written anew since it was listed.
	}
	r.stored.Reader = watched{pipe.Interruptible(ctx, r.local), r.watch}
	return nil
}

// openLocal opens a regular file with few calls and no goroutine, since there may be a million.
func (r *Reader) openLocal(ctx context.Context) (*os.File, error) {
	check, open := func(path string) error { return Check(path) }, pipe.Open
	if r.regular {
		check, open = CheckNotOutput, openRegular
	}
	if err := check(r.Name); err != nil {
		return nil, err
	}
	file, err := open(ctx, r.Name)
	if err != nil {
		return nil, Describe(r.Name, err)
	}
	return file, nil
}

// openRegular asks for O_NONBLOCK, which means nothing to a regular file, so that Go does not set and clear it.
func openRegular(_ context.Context, path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// NewReader decompresses src, whose owner sees to it that no read waits for ever.
func NewReader(src io.Reader, name string) *Reader {
	r := &Reader{File: File{Name: name, Size: -1}, stored: counter{Reader: src}}
	r.src = bufio.NewReader(&r.stored)
	return r
}

func (r *Reader) Read(p []byte) (int, error) {
	if err := r.sniff(); err != nil {
		return 0, err
	}
	n, err := r.src.Read(p)
	if err == io.EOF && r.garbage > 0 { //nolint:errorlint // the io.Reader contract
		return n, r.reportGarbage()
	}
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

// Stored is how many bytes have been read as they are stored. It is safe from any goroutine.
func (r *Reader) Stored() int64 {
	if r.ahead != nil && r.ahead.pumping.Load() {
		return r.ahead.stored.Load()
	}
	return r.stored.total.Load()
}

// Close releases the file. It leaves stdin open.
func (r *Reader) Close() error {
	if r.ahead != nil {
		r.ahead.close()
	}
	for _, c := range r.closers {
		_ = c.Close()
	}
	return nil
}

// sniff undoes up to two layers of compression, as in x.jsonl.gz.xz.
func (r *Reader) sniff() error {
	if r.sniffed {
		return r.err
	}
	long := false
	for range 2 {
		head, err := r.src.Peek(codecMagicLength)
		if err != nil && !errors.Is(err, io.EOF) {
			return r.fail(err)
		}
		found := codecOf(head)
		if found == nil {
			break
		}
		r.codec = found
		long = long || r.ahead != nil && hasLongWindow(r.src)
		plain, err := found.open(r.src)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return r.fail(err)
		}
		if tail, ok := plain.(trailed); ok {
			plain = &garbageCounter{Reader: plain, tail: tail, garbage: &r.garbage}
		}
		r.src = bufio.NewReader(plain)
	}
	r.sniffed = true
	if r.ahead != nil && r.codec != nil {
		r.src = bufio.NewReader(r.ahead.pump(r.src, &r.stored.total, long))
	}
	return nil
}

// fail names the input in err and remembers it, since bufio reports an error only once.
func (r *Reader) fail(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // the io.Reader contract
		return err
	}
	changed, hasChanged := errors.AsType[changedError](r.watch.check())
	switch {
	case hasChanged: // That explains whatever else went wrong.
		r.err = Describe(r.Name, changed)
	case r.codec != nil && errors.Is(err, io.ErrUnexpectedEOF):
		r.err = Locate(r.Name, CutOff("the "+r.codec.name+" data is cut off; copy or make it again"))
	case r.codec != nil:
		r.err = fmt.Errorf("%s: cannot decompress (%s): %w", r.Name, r.codec.name, err)
	default:
		r.err = Describe(r.Name, err)
	}
	r.sniffed = true
	return r.err
}

type counter struct {
	io.Reader
	total atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}
