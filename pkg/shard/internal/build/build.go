// Package build turns documents into a corpus folder, or into bare ids.
package build

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/part"
	"tokpipe/pkg/shard/internal/rows"
	"tokpipe/pkg/tokstream"
)

// ErrFull means that MaxTokens are in, and that the caller should go on to Finish.
var ErrFull = errors.New("the budget is met")

// ByHash lets Add choose a document's split.
const ByHash = -1

// Config says what to build.
type Config struct {
	// Settings have passed their Check.
	Settings manifest.Settings
	// Dir is the corpus folder. Without one, the ids go to Out.
	Dir   string
	Out   io.Writer
	Force bool
	// Part is recorded if its Count is set, and its rows are then left to merge.
	Part part.Part
	// MaxTokens is the whole job's; 0 is no limit.
	MaxTokens int64
	Parallel  bool
	Warn      func(string)
}

// Builder takes Begin, any number of Adds, and Finish. Close must follow, whatever happened.
type Builder struct {
	// Manifest holds the counts so far.
	Manifest manifest.Manifest
	// Empty documents were passed over. Divided ones were longer than a best-fit row.
	Empty, Divided int64
	// Repeated documents were passed over because validation had their ids already.
	Repeated int64

	cfg     Config
	dir     *directory // or else out
	out     *bufio.Writer
	packers [2]rows.Packer

	width     int // of the input's ids
	move      bool
	unknown   bool // no tokenizer is known, so largest stands for its largest id
	largest   uint32
	left      int64
	doc       rows.Placement
	next      int64
	converter ids.Converter
	moved     []byte
	heldOut   map[xxh3.Uint128]struct{}
}

// New locks the folder, and refuses one that it may not write to.
func New(cfg Config) (*Builder, error) {
	s := cfg.Settings.WithDefaults()
	b := &Builder{cfg: cfg, left: math.MaxInt64, heldOut: map[xxh3.Uint128]struct{}{}, Manifest: manifest.Manifest{
		Format: s.Format, Settings: s, Sources: manifest.Tally{}, Splits: manifest.Tally{}, Shards: []manifest.Shard{}, Meta: map[string]json.RawMessage{},
	}}
	if cfg.MaxTokens > 0 {
		b.left = cfg.Part.Share(cfg.MaxTokens)
	}
	if cfg.Dir == "" {
		b.out = bufio.NewWriterSize(cfg.Out, 256<<10)
		return b, nil
	}
	if cfg.Part.Count > 0 {
		b.Manifest.Part = &cfg.Part
	}
	var err error
	b.dir, err = openDirectory(cfg, &b.Manifest)
	return b, err
}

// Begin takes the documents' header, and refuses what the loader could not read.
func (b *Builder) Begin(h tokstream.Header) error {
	m := &b.Manifest
	b.width, b.unknown = h.Width, h.VocabSize == 0
	// Only a trainer's folder is worth a warning about its trainer.
	warn := b.cfg.Warn
	if b.dir == nil || m.Part != nil {
		warn = func(string) {}
	}
	layout := m.Settings.Layout()
	m.Trainer().Settle(&layout, h, warn)
	if err := m.Trainer().Check(layout); err != nil {
		return err
	}
	if layout.Dtype.Max() < h.MaxID {
		return fmt.Errorf("%s has ids up to %d, which do not fit %s: leave out --dtype, or choose a wider one", h.Tokenizer, h.MaxID, layout.Dtype)
	}
	m.Dtype, m.Tokenizer = layout.Dtype, h
	if m.Trainer().Rules().DelimiterFirst && !h.AddedBOS {
		if b.move = h.AddedEOS; !b.move {
			warn("this trainer expects a delimiter in front of each document, and none is known to be there")
		}
	}
	if b.unknown {
		warn("no tokenizer is named, so the largest id that occurs will set vocab_size: name it with -t")
	}
	padID := int64(tokstream.None)
	if m.Settings.Pad {
		if padID = h.Pad; padID == tokstream.None {
			padID = h.EOS
		}
		if padID == tokstream.None {
			return errors.New("there is no pad or EOS id to fill rows with: tokenize with --eos, or name the tokenizer of these ids with -t")
		}
	}
	for split := range b.packers {
		b.packers[split] = rows.Packer{
			Width: m.Dtype.Width(), Row: m.Row(), BestFit: m.Row() > 0 && m.Settings.Pack == manifest.BestFit, PadID: padID,
			Write: b.writer(split), Placed: b.placed,
		}
	}
	if b.left == 0 {
		return ErrFull
	}
	return nil
}

func (b *Builder) writer(split int) func([]byte, *rows.Placement) error {
	if b.dir != nil {
		return b.dir.newSeries(split).write
	}
	return func(p []byte, _ *rows.Placement) error {
		_, err := b.out.Write(p)
		return err
	}
}

// Add takes a document, for the split with that number or ByHash.
func (b *Builder) Add(d *docs.Doc, split int) error {
	tokens := len(d.IDs) / b.width
	if tokens == 0 {
		b.Empty++
		return nil
	}
	if split == ByHash {
		split = b.choose(d.IDs)
	}
	if split == manifest.ValSplit && !b.holdOut(d.IDs) {
		b.Repeated++
		return nil
	}
	b.doc = rows.Placement{Number: b.next, Entry: index.Entry{
		Source: d.Source, Split: split, Tokens: int64(tokens), TextBytes: int64(d.TextBytes), OwnEOS: d.OwnEOS,
	}}
	b.next++
	if b.unknown {
		b.largest = ids.Largest(d.IDs, b.width, b.largest)
	}
	width := b.Manifest.Dtype.Width()
	p := b.converter.Convert(d.IDs, b.width, width)
	if b.move && int64(ids.At(p, width, tokens-1)) == b.Manifest.Tokenizer.EOS {
		b.moved = append(append(b.moved[:0], p[len(p)-width:]...), p[:len(p)-width]...)
		p, b.doc.Moved = b.moved, true
	}
	if b.doc.Tokens > b.left {
		b.doc.Cut(b.left)
	}
	b.left -= b.doc.Tokens
	if err := b.packers[split].Add(&b.doc, p[:b.doc.Tokens*int64(width)]); err != nil || b.left > 0 {
		return err
	}
	return ErrFull
}

// choose hashes the ids in the narrowest width that holds them, so that the
// choice depends on nothing but the document and the seed.
func (b *Builder) choose(p []byte) int {
	s := &b.Manifest.Settings
	if s.ValFraction == 0 {
		return 0
	}
	if ids.FirstAbove(p, b.width, formats.Uint16.Max()) < 0 {
		p = b.converter.Convert(p, b.width, 2)
	}
	if float64(xxh3.HashSeed(p, uint64(s.Seed))>>11) < s.ValFraction*(1<<53) {
		return manifest.ValSplit
	}
	return 0
}

// holdOut reports whether these ids are new to validation. A second copy would
// weigh twice in the loss there, and in training it would leak.
func (b *Builder) holdOut(p []byte) bool {
	before := len(b.heldOut)
	b.heldOut[xxh3.Hash128(p)] = struct{}{}
	return len(b.heldOut) > before
}

func (b *Builder) placed(d *rows.Placement) error {
	b.Manifest.Add(d.Source, d.Split, d.Tokens)
	if b.dir == nil {
		return nil
	}
	return b.dir.index.add(d)
}

// Short is how many tokens are lacking from the part's share of MaxTokens.
func (b *Builder) Short() int64 {
	if b.cfg.MaxTokens == 0 {
		return 0
	}
	return b.left
}

// Finish ends the rows, and puts the corpus in its place with Manifest.Meta in it.
func (b *Builder) Finish() error {
	m := &b.Manifest
	for split := range b.packers {
		p := &b.packers[split]
		if err := p.Close(); err != nil {
			return err
		}
		m.Padding, m.Dropped, b.Divided = m.Padding+p.Padding, m.Dropped+p.Dropped, b.Divided+p.Divided
	}
	m.TotalTokens += m.Padding
	if b.unknown {
		m.Tokenizer.MaxID, m.Tokenizer.VocabSize = b.largest, int(b.largest)+1
	}
	if m.Part == nil && (b.next > 0 || b.dir != nil || b.cfg.Part.Whole()) {
		if err := b.checkSplits(); err != nil {
			return err
		}
	}
	if b.dir == nil {
		return b.out.Flush()
	}
	return b.dir.commit()
}

func (b *Builder) checkSplits() error {
	m := &b.Manifest
	short := func(split int) error {
		if n := b.packers[split].Dropped; n > 0 {
			return fmt.Errorf("its %s do not fill a row of %s: pass --pad, or a smaller --seq-len", human.Plural(n, "token"), human.Exact(m.Row()))
		}
		return nil
	}
	switch {
	case b.next == 0:
		return errors.New("the input has no documents")
	case m.Splits[formats.Train].Docs == 0:
		return fmt.Errorf("nothing is left for training: %w", cmp.Or(short(0), errors.New("lower --val-fraction")))
	case m.Splits[formats.Val].Docs > 0:
	case m.Settings.ValFraction > 0:
		b.cfg.Warn(fmt.Sprintf("there is no validation file: %v", cmp.Or(short(1), errors.New("no document was chosen; raise --val-fraction"))))
	case m.Trainer().Rules().Batched:
		b.cfg.Warn("this trainer needs a validation shard too: make one with --val-fraction")
	}
	return nil
}

// Close drops whatever was not finished, and unlocks the folder.
func (b *Builder) Close() {
	if b.dir != nil {
		b.dir.folder.Close()
	}
}
