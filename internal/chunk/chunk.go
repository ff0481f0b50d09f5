// Package chunk is the side channel between mixjsonl and the tools in one of
// its commands. Through it a source is cut into chunks, and asked for one.
//
// mixjsonl makes a folder, puts a Request there, and names the folder in
// $TOKPIPE_CHUNK. Each of our tools that starts under that variable leaves a
// Note beside it. Nothing is assumed of a command that leaves none.
package chunk

import (
	"fmt"
	"os"
	"path/filepath"

	"tokpipe/internal/jsonx"
)

const (
	// Variable names the folder of a Channel.
	Variable    = "TOKPIPE_CHUNK"
	requestName = "request"
	noteEnding  = ".note"
)

// Mode is what a run of a command is for.
type Mode string

// The modes.
const (
	// Survey asks the tool that slices for its Pieces, and for no records.
	Survey Mode = "survey"
	// One asks for the records of one Piece.
	One Mode = "one"
	// Sample asks for about SampleBytes, spread over the source.
	Sample Mode = "sample"
	// Whole asks for an ordinary run, and only wants the notes.
	Whole Mode = "whole"
)

// Request is what mixjsonl asks of a command.
type Request struct {
	Mode Mode
	// Size is about how many stored bytes make a Piece.
	Size int64
	// Listings, if not empty, is a folder where a Survey may keep what took requests to find out.
	Listings string
	Piece    Piece
}

// Piece is one chunk of a source, before it is built.
type Piece struct {
	// Bytes is about how much of the stored source it covers.
	Bytes int64
	// Spec tells the tool that made it what to read. It differs whenever those records could.
	Spec string
}

// Note is what one process says of itself.
type Note struct {
	Tool string
	// Args are the words of its command line.
	Args []string
	// Facts and Files are all else that its records depend on: its version, a tokenizer, stamps of files.
	Facts, Files []string
	// Why is the reason that the command has to be read in one piece, or empty.
	Why string
	// Unrepeatable says that no key could cover its input, and Endless that it has no last record.
	Unrepeatable, Endless bool

	// Slices is true of the tool that opens the data. Inputs then stands for all of that, and a Survey has its Pieces.
	Slices bool
	Inputs string
	Pieces []Piece
	// Covered is how many stored bytes its records came from.
	Covered int64

	// Doubt is an error that it held back, because only the whole source can show if it is one.
	Doubt string
	// Done says that it ended well, and that the next stage took all of its output.
	Done bool
	// Failed says that it could not find its data or its tokenizer.
	Failed bool
}

// Channel is mixjsonl's end, for one run of a command.
type Channel struct{ Dir string }

// Open makes a Channel that holds r.
func Open(r Request) (Channel, error) {
	dir, err := os.MkdirTemp("", "tokpipe-chunk-")
	if err == nil {
		dir, err = filepath.Abs(dir) // The command may change its folder.
	}
	if err == nil {
		err = save(filepath.Join(dir, requestName), r)
	}
	if err != nil {
		return Channel{}, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	return Channel{dir}, nil
}

// Env is the setting that leads a command's tools to c.
func (c Channel) Env() string { return Variable + "=" + c.Dir }

// Notes are those that have been left so far, in no order.
func (c Channel) Notes() (notes []Note, err error) {
	entries, err := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == noteEnding && err == nil {
			notes = append(notes, Note{})
			err = load(filepath.Join(c.Dir, entry.Name()), &notes[len(notes)-1])
		}
	}
	return notes, err
}

// Close removes the folder.
func (c Channel) Close() { _ = os.RemoveAll(c.Dir) }

// save needs no sync, since the folder does not outlive the run.
func save(path string, v any) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func load(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return jsonx.Unmarshal(data, v)
}
