// Package partnote carries word that a part fell short from the tool that saw
// it to the packbin that writes the part's manifest.
//
// JSONL has no room for a note, so notes travel beside the data. A tool leaves
// its own, and those that reached it, in a private folder under the identity of
// its output. The next tool looks there once it has read that input to its end.
// A note may be lost, as when another program stands between the two, but it
// must never reach a job that it is not about.
package partnote

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// variable leads the tools in a command of a mix to that mix, whatever stands between them.
const variable = "TOKPIPE_NOTES"

// Cure ends each note of a shortfall.
const Cure = "no other part makes up for that, so build the job with mixjsonl --cache instead of --part"

// Book holds the notes of one run. A nil Book keeps none.
type Book struct {
	started time.Time

	mu    sync.Mutex
	notes []string
}

// New starts the Book of a run that has read nothing yet.
func New() *Book { return &Book{started: time.Now()} }

type bookKey struct{}

// With returns a context that carries b.
func With(ctx context.Context, b *Book) context.Context { return context.WithValue(ctx, bookKey{}, b) }

// From returns the Book of ctx, or nil.
func From(ctx context.Context) *Book {
	b, _ := ctx.Value(bookKey{}).(*Book)
	return b
}

// Add takes notes. They end up in a manifest, so they must depend on neither timing nor paths.
func (b *Book) Add(notes ...string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes = append(b.notes, notes...)
}

// Notes returns each note once, in an order that does not depend on when it came.
func (b *Book) Notes() []string {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(b.notes)))
}

// Collect adds the notes of an input that was read to its end; "-" is stdin.
// Of any other input, it would be a matter of timing whether they are there yet.
func (b *Book) Collect(path string) {
	if b == nil {
		return
	}
	f, ok := existingFolder()
	if !ok {
		return
	}
	info, err := os.Stat(path)
	if path == "-" {
		info, err = os.Stdin.Stat()
	}
	if err != nil {
		return
	}
	key := keyOf(info)
	switch {
	case key == "":
	case info.Mode().IsRegular():
		b.Add(f.read(key, time.Time{})...) // They stay, since a file can be read again.
	case isUniquePipe(info):
		b.Add(f.take(key, time.Time{})...)
	default: // An earlier job may have left notes under the same named pipe.
		b.Add(f.take(key, b.started)...)
	}
}

// Leave puts the notes where the reader of an output will look. For a pipe that
// must come before its last bytes, and for a file after them.
func (b *Book) Leave(output fs.FileInfo) error {
	if output.Mode().IsRegular() {
		// Where clocks are coarse, a new file can have all the identity of one that it replaced.
		if f, ok := existingFolder(); ok {
			f.remove(keyOf(output))
		}
	}
	return leave(keyOf(output), b.Notes())
}

// LeaveForMix passes the notes to the mix whose command this process is part of, if there is one.
func (b *Book) LeaveForMix() error {
	address := os.Getenv(variable)
	if address == "" {
		return nil
	}
	return leave(Inbox(address).key(), b.Notes())
}

// Inbox is the address at which the tools of one command leave their notes.
type Inbox string

// NewInbox returns an address that no other command has.
func NewInbox() Inbox { return Inbox(rand.Text()) }

// Command returns a shell command whose tools answer to i.
func (i Inbox) Command(command string) string {
	return "export " + variable + "=" + string(i) + "; " + command
}

// Take returns the notes that have come, and removes them.
func (i Inbox) Take() []string {
	f, ok := existingFolder()
	if !ok {
		return nil
	}
	return f.take(i.key(), time.Time{})
}

func (i Inbox) key() string { return hash("inbox", i) }
