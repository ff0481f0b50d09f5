// Package cache keeps a source's finished chunks in a folder that any number of
// processes, on any number of machines, may share.
//
// A chunk is a token stream, KEY.tok, with its totals and its checksum in
// KEY.json. It is checked in full before each use, so nothing is synced: what a
// crash damages is built again. Locks only keep two processes from doing the same work.
package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/chunk"
	"tokpipe/internal/filelock"
	"tokpipe/internal/store"
	"tokpipe/pkg/tokstream"
)

// workFolder holds the locks and the unfinished chunks.
const workFolder = ".work"

// Totals say what some documents come to.
type Totals struct {
	Docs, Tokens, Bytes int64
	// Covered is the stored bytes of the source that they came from.
	Covered int64
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Docs += other.Docs
	t.Tokens += other.Tokens
	t.Bytes += other.Bytes
	t.Covered += other.Covered
}

// Facts are what is known of a chunk without reading it.
type Facts struct {
	Totals
	// Records counts the empty and the skipped ones too.
	Records int64
	// Doubt is an error that only the whole source can show to be one. With no Records, it is that of a source
	// that has nothing in any chunk. With some, it is that of the last, which is skipped if a later chunk has more.
	Doubt    string
	Size     int64
	Checksum uint64
}

// Folder holds the chunks of one source.
type Folder string

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

// Facts returns those of a chunk that is there, and does not check its bytes.
func (f Folder) Facts(key string) (facts Facts, ok bool) {
	info, err := os.Stat(f.path(key + ".tok"))
	ok = err == nil && chunk.Recall(f.path(key+".json"), &facts) && info.Size() == facts.Size
	return facts, ok
}

// ErrDamaged means that a chunk is there, and is not what was written.
var ErrDamaged = errors.New("damaged")

// Open returns a chunk that is whole. Any error means that it has to be built.
func (f Folder) Open(key string) (*os.File, Facts, error) {
	file, err := os.Open(f.path(key + ".tok"))
	if err != nil {
		return nil, Facts{}, err
	}
	facts, ok := f.Facts(key)
	sum := xxh3.New()
	_, err = io.CopyBuffer(sum, io.NewSectionReader(file, 0, facts.Size), make([]byte, 256<<10))
	if !ok || err != nil || sum.Sum64() != facts.Checksum {
		_ = file.Close()
		return nil, Facts{}, fmt.Errorf("%s is %w", file.Name(), ErrDamaged)
	}
	return file, facts, nil
}

// Lock takes the right to build a chunk, and clears what a dead builder left.
// Without wait, it fails with filelock.ErrHeld if another process has it.
func (f Folder) Lock(ctx context.Context, key string, wait bool) (unlock func(), err error) {
	if err := os.MkdirAll(f.path(workFolder), 0o777); err != nil {
		return nil, store.WriteError(string(f), err)
	}
	path := f.path(workFolder, key+".lock")
	lock, err := filelock.Try(path)
	if wait && errors.Is(err, filelock.ErrHeld) {
		lock, err = filelock.Lock(ctx, path)
	}
	if errors.Is(err, filelock.ErrUnsupported) {
		return func() {}, nil
	}
	if errors.Is(err, filelock.ErrHeld) || ctx.Err() != nil && err != nil {
		return nil, err
	}
	if err != nil {
		return nil, store.WriteError(string(f), err)
	}
	entries, _ := os.ReadDir(f.path(workFolder))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), key+"-") {
			_ = os.Remove(f.path(workFolder, entry.Name()))
		}
	}
	return func() {
		_ = os.Remove(path)
		_ = lock.Close()
	}, nil
}

// Writer builds a chunk.
type Writer struct {
	*tokstream.Writer
	folder Folder
	key    string
	file   *os.File
	sum    *xxh3.Hasher
}

// Create starts a chunk whose lock the caller holds.
func (f Folder) Create(key string, h tokstream.Header) (*Writer, error) {
	file, err := os.OpenFile(f.path(workFolder, fmt.Sprintf("%s-%x", key, rand.Uint64())), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, store.WriteError(string(f), err)
	}
	w := &Writer{folder: f, key: key, file: file, sum: xxh3.New()}
	if w.Writer, err = tokstream.NewWriter(io.MultiWriter(file, w.sum), h); err != nil {
		w.Discard()
		return nil, store.WriteError(string(f), err)
	}
	return w, nil
}

// Finish ends the stream, and returns it for reading. It stays in the cache only if there are facts.
func (w *Writer) Finish(facts *Facts) (*os.File, error) {
	defer os.Remove(w.file.Name())
	err := w.Close()
	size, _ := w.file.Seek(0, io.SeekCurrent)
	if err == nil && facts != nil {
		facts.Size, facts.Checksum = size, w.sum.Sum64()
		err = chunk.Keep(w.folder.path(w.key+".json"), facts)
		if err == nil {
			err = os.Rename(w.file.Name(), w.folder.path(w.key+".tok"))
		}
		// Where locks hold only within a machine, another builder may have cleared our file. It has the same bytes.
		if errors.Is(err, os.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		_, err = w.file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = w.file.Close()
		return nil, store.WriteError(string(w.folder), err)
	}
	return w.file, nil
}

// Discard drops an unfinished chunk.
func (w *Writer) Discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
