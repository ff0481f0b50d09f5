// Package formats knows each trainer's files: their names, headers and
// sidecars, and what its loader cannot read. docs/formats.md is its manual.
package formats

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"

	"tokpipe/pkg/tokstream"
)

// The two splits.
const (
	Train = "train"
	Val   = "val"
)

// Names lists the formats, the default first.
var Names = []string{"bin", "llmc", "npy", "olmo", "megatron", "nanotron", "pt"}

// ByName holds every format.
var ByName = map[string]Format{
	"bin": bin{}, "llmc": llmc{}, "npy": npy{}, "olmo": olmo{}, "megatron": megatron{}, "nanotron": nanotron{}, "pt": pt{},
}

// Format is one trainer's kind of file. A shard is a header, the ids back to
// back, and whatever its Encoder adds.
type Format interface {
	Rules() Rules
	// Check refuses a layout that the loader could not read, whatever the tokenizer.
	Check(l Layout) error
	// Settle fills in the Dtype if it is empty, and refuses or warns of what the tokenizer brings.
	Settle(l *Layout, h tokstream.Header, warn func(string)) error
	// Path names shard n, from 0, of a split, or all of them as a glob if n is Any.
	Path(l Layout, split string, n int) string
	// Loads reports whether the trainer would take the file for a part of split.
	Loads(l Layout, split, file string) bool
	// Sidecars names the files that go with a shard.
	Sidecars(shard string) []string
	// Header comes before the ids. Its length does not depend on tokens.
	Header(d Dtype, tokens int64) []byte
	// NewEncoder starts a shard. The sidecars are in the order of Sidecars.
	NewEncoder(l Layout, shard io.Writer, sidecars []io.Writer) Encoder
	// Verify checks what the Encoder wrote against the number of tokens in the shard.
	Verify(dir fs.FS, l Layout, shard string, tokens int64) *Fault
}

// Encoder writes what a format has besides its header and its ids.
type Encoder interface {
	// IDs sees the ids as they are written.
	IDs(p []byte)
	// Span sees each run of tokens in order, with no gaps.
	Span(s Span) error
	Finish(tokens int64) error
}

// Span is a document, the piece of one that a row or a shard cut off, or padding.
type Span struct {
	// Start and End count tokens from the start of the shard.
	Start, End int64
	// Doc is the document's number, or Padding.
	Doc    int64
	Source string
}

// Padding is the Doc of a Span that belongs to no document.
const Padding = -1

// Any stands for every shard number.
const Any = -1

// Fault is what is wrong with a file.
type Fault struct{ Path, Problem string }

// Rules are a format's fixed demands.
type Rules struct {
	Dtypes []Dtype
	// DelimiterFirst puts the delimiter in front of its document.
	DelimiterFirst bool
	// WholeDocs keeps a document in one shard.
	WholeDocs bool
	// RowExtra is how much longer the loader's rows are than its sequence length.
	RowExtra int64
	// ShardTokens is the default size of a shard; 0 is one file.
	ShardTokens int64
	// Batched says that the loader needs a whole batch in every shard, and a validation shard.
	Batched bool
	// Trailer says that the Encoder adds to the shard itself.
	Trailer bool
}

// MinShard is the shortest last shard of a Batched format: room for a batch of
// 4 Mi tokens and the target after it. A shorter one joins the shard before it.
const MinShard = 1<<22 + 1

// Layout is what the user chose, and what follows from the tokenizer.
type Layout struct {
	Name        string
	Dtype       Dtype
	ShardTokens int64
	SeqLen      int64
	HasVal      bool
	Tokenizer   string
}

// Dtype is NumPy's name for the type of an id.
type Dtype string

// The types of an id.
const (
	Uint16 Dtype = "uint16"
	Uint32 Dtype = "uint32"
	Int32  Dtype = "int32"
)

// Dtypes lists them all.
var Dtypes = []Dtype{Uint16, Uint32, Int32}

// Width is the bytes of one id.
func (d Dtype) Width() int {
	if d == Uint16 {
		return 2
	}
	return 4
}

// Max is the largest id that d holds.
func (d Dtype) Max() uint32 {
	switch d {
	case Uint16:
		return math.MaxUint16
	case Int32:
		return math.MaxInt32
	}
	return math.MaxUint32
}

// plain is the part of a Format that has nothing to add.
type plain struct{}

func (plain) Check(Layout) error                                { return nil }
func (plain) Sidecars(string) []string                          { return nil }
func (plain) Header(Dtype, int64) []byte                        { return nil }
func (plain) NewEncoder(Layout, io.Writer, []io.Writer) Encoder { return idle{} }
func (plain) Verify(fs.FS, Layout, string, int64) *Fault        { return nil }

func (plain) Settle(l *Layout, h tokstream.Header, _ func(string)) error {
	if l.Dtype == "" {
		l.Dtype = narrowest(h)
	}
	return nil
}

// idle is the part of an Encoder that has nothing to add.
type idle struct{}

func (idle) IDs([]byte)         {}
func (idle) Span(Span) error    { return nil }
func (idle) Finish(int64) error { return nil }

func narrowest(h tokstream.Header) Dtype {
	if h.MaxID <= Uint16.Max() {
		return Uint16
	}
	return Uint32
}

// stem is train, NAME_train or NAME_train_000007.
func stem(l Layout, split string, n int) string {
	if l.Name != "" {
		split = l.Name + "_" + split
	}
	return numbered(l, split, n)
}

func numbered(l Layout, stem string, n int) string {
	if l.ShardTokens == 0 {
		return stem
	}
	return stem + "_" + digits(n, 6)
}

func digits(n, width int) string {
	if n == Any {
		return "*"
	}
	return fmt.Sprintf("%0*d", width, n)
}

// inSplitFolder is for loaders that take all of a folder: two splits need a folder each.
func inSplitFolder(l Layout, split, name string) string {
	if l.HasVal {
		return split + "/" + name
	}
	return name
}

func matches(glob, file string) bool {
	ok, _ := path.Match(glob, file) // a name holds no glob syntax
	return ok
}

func fault(path, format string, args ...any) *Fault {
	return &Fault{path, fmt.Sprintf(format, args...)}
}
