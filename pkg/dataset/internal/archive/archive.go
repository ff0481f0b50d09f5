// Package archive reads the members of zip and tar archives, and groups those
// of a tar into WebDataset's samples.
//
// A member's name is only ever compared and shown. Nothing is unpacked under it.
package archive

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
)

// Member is a file in an archive. It can be read until the next one is asked for.
type Member struct {
	Name string
	// Size is what the archive says that the member unpacks to.
	Size int64
	io.Reader
}

// Members yields the files of an archive that are to be read.
type Members interface {
	// Next returns io.EOF after the last.
	Next() (Member, error)
	// Done is how many of the archive's stored bytes have been read.
	Done() int64
	// Passed is how many files were passed over. It is whole once Next has given io.EOF.
	Passed() int64
}

// Next gives one of these in place of io.EOF if it has yielded nothing.
var (
	ErrEmpty     = errors.New("the archive holds no files")
	ErrNoMembers = errors.New("nothing in the archive can be read")
)

// Clean spells a member's name as a plain relative path in UTF-8.
func Clean(name string) string {
	return path.Clean("/" + strings.ToValidUTF8(name, "\ufffd"))[1:]
}

// IsHidden reports a name that the datasets library passes over, such as .DS_Store or __MACOSX/x.
func IsHidden(name string) bool {
	name = "/" + name
	return strings.Contains(name, "/.") || strings.Contains(name, "/__")
}

// passed counts the members that are not read.
type passed struct {
	count int64
	first []string
}

func (p *passed) add(name string) {
	const shown = 3
	p.count++
	if len(p.first) < shown {
		p.first = append(p.first, Clean(name))
	}
}

func (p *passed) String() string {
	names := strings.Join(p.first, ", ")
	if p.count > int64(len(p.first)) {
		names += ", ..."
	}
	return fmt.Sprintf("%s (%s)", human.Plural(p.count, "member"), names)
}

func (p *passed) warn(archive string, warn func(string)) {
	if p.count > 0 {
		warn(fmt.Sprintf("%s: passed over %v", archive, p))
	}
}

var errCutOff = store.CutOff("the archive is cut off; copy or make it again")
