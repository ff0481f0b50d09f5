// Package formats knows each trainer's files: their names, headers and
// sidecars, and what its loader cannot read. docs/formats.md is its manual.
package formats

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path"

	"tokpipe/pkg/tokstream"
)

// The two splits.
const (
	Train = "train"
	Val   = "val"
)

// Names lists the formats, the default first.
var Names = []string{"bin", "llmc", "npy", "olmo", "megatron", "nanotron", "pt", "parquet"}

// ByName holds every format.
var ByName = map[string]Format{
	"bin": bin{}, "llmc": llmc{}, "npy": npy{}, "olmo": olmo{}, "megatron": megatron{}, "nanotron": nanotron{}, "pt": pt{}, "parquet": parquet{},
}

// Format is a kind of file that trainers load. A shard is a header, the ids back to
// back, and whatever its Encoder adds. A mask file is such a shard of the type Bool.
// In a Table, all after the header is the Encoder's.
type Format interface {
	Rules() Rules
	// Check refuses a layout that the loader could not read. It is called before Settle, and again after.
	Check(l Layout) error
	// Settle fills in the Dtype if it is empty, and warns of what the tokenizer brings.
	Settle(l *Layout, h tokstream.Header, warn func(string))
	// Path names shard n, from 0, of a split, or all of them as a glob if n is Any.
	Path(l Layout, split string, n int) string
	// AlsoLoads reports whether the trainer would take the file for a part of split, though Path does not name it.
	AlsoLoads(l Layout, split, file string) bool
	// Sidecars names the files that go with a shard.
	Sidecars(shard string) []string
	// Header comes before the ids. Its length does not depend on tokens.
	Header(d Dtype, tokens int64) []byte
	// NewEncoder starts a shard.
	NewEncoder(l Layout, to Files) Encoder
	// Verify checks a sidecar, or a shard that has a Trailer, against the shard's number of tokens.
	Verify(l Layout, name string, file *io.SectionReader, tokens int64) error
}

// Files are where an Encoder writes.
type Files struct {
	Shard io.Writer
	// Sidecars are in the order of the Format's.
	Sidecars []io.Writer
	// Scratch makes a file beside them that is gone once it is closed.
	Scratch func() (*os.File, error)
	// Jobs is how many cores the Encoder may use.
	Jobs int
}

// Encoder writes what a format has besides its header and its ids.
type Encoder interface {
	// Span sees each run of tokens in order, with no gaps.
	Span(s Span) error
	Finish(tokens int64) error
}

// NewMaskEncoder starts a mask file, which has its format's header and trailer and no sidecars.
func NewMaskEncoder(f Format, file io.Writer) Encoder {
	if !f.Rules().Trailer {
		return plain{}
	}
	return f.NewEncoder(Layout{Dtype: Bool}, Files{Shard: file})
}

// Span is a document, the piece of one that a row or a shard cut off, or padding.
type Span struct {
	// Start and End count tokens from the start of the shard.
	Start, End int64
	// Doc is the document's number, or Padding.
	Doc    int64
	Source string
	IDs    []byte
	// The rest is for a Table, where no Span crosses the end of a row. Loss is
	// the document's mask, in which From is the first of these tokens.
	Loss      []byte
	From      int
	StartsRow bool
}

// Padding is the Doc of a Span that belongs to no document.
const Padding = -1

// Any stands for every shard number.
const Any = -1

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
	// Masks says that the format keeps loss masks: a Table in its labels, and any other in mask files.
	Masks bool
	// Table says that a shard stores rows, which may differ in length. Without a row length, each document is one.
	Table bool
	// ScansForEOS says that the loader, unless told otherwise, takes each EOS for the end of a document.
	ScansForEOS bool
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
	MaskFiles   bool
	// Extra names a further file that the trainer reads if it is there.
	Extra string
}

// Dtype is NumPy's name for the type of an id.
type Dtype string

// The types of an id.
const (
	Uint16 Dtype = "uint16"
	Uint32 Dtype = "uint32"
	Int32  Dtype = "int32"
)

// Bool is the type of a mask file's values.
const Bool Dtype = "bool"

// Dtypes lists the types of an id.
var Dtypes = []Dtype{Uint16, Uint32, Int32}

// Width is the bytes of one id.
func (d Dtype) Width() int {
	switch d {
	case Bool:
		return 1
	case Uint16:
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

// plain is the part of a Format that has nothing to add, and its Encoder too.
type plain struct{}

func (plain) Check(Layout) error                                    { return nil }
func (plain) Sidecars(string) []string                              { return nil }
func (plain) Header(Dtype, int64) []byte                            { return nil }
func (plain) NewEncoder(Layout, Files) Encoder                      { return plain{} }
func (plain) AlsoLoads(Layout, string, string) bool                 { return false }
func (plain) Verify(Layout, string, *io.SectionReader, int64) error { return nil }

func (plain) Settle(l *Layout, h tokstream.Header, _ func(string)) {
	l.Dtype = cmp.Or(l.Dtype, narrowest(h))
}

func (plain) Span(Span) error    { return nil }
func (plain) Finish(int64) error { return nil }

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
