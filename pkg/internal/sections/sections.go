// Package sections stores flat tables as they lie in memory, so that loading
// them is one read and no parsing. It is for caches, which can be made again.
package sections

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"unsafe"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/huge"
)

// A section is its length in 8 bytes and then its content, filled up to a
// multiple of 8. A checksum of all sections ends the file.
const word = 8

// Writer gathers sections.
type Writer struct{ data []byte }

// Put adds a table. T must hold no pointers.
func Put[T any](w *Writer, table []T) {
	size := len(table) * int(unsafe.Sizeof(table[0]))
	w.data = binary.LittleEndian.AppendUint64(w.data, uint64(size))
	w.data = append(w.data, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), size)...)
	w.data = append(w.data, make([]byte, -size&(word-1))...)
}

// Bytes returns the file's content.
func (w *Writer) Bytes() []byte { return binary.LittleEndian.AppendUint64(w.data, xxh3.Hash(w.data)) }

// Reader hands out the sections of a file in turn.
type Reader struct{ data []byte }

// Open reads the file at path, and checks it.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data := huge.Make[byte](int(info.Size()))
	if _, err := io.ReadFull(f, data); err != nil {
		return nil, err
	}
	end := len(data) - word
	if end < 0 || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return nil, errors.New("wrong checksum")
	}
	return &Reader{data[:end]}, nil
}

// Get returns the next table, or nil if it is empty. T must be the type that it was put with.
func Get[T any](r *Reader) []T {
	size := int(binary.LittleEndian.Uint64(r.data))
	content := r.data[word : word+size]
	r.data = r.data[word+size+-size&(word-1):]
	if size == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&content[0])), size/int(unsafe.Sizeof(*new(T))))
}
