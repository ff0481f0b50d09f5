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

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/internal/mask"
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
	// DropMask takes documents as if they had no masks.
	DropMask bool
	Jobs     int
	Warn     func(string)
	// FindEOS returns the EOS that is configured for the tokenizer of documents made under h, or None.
	FindEOS func(h tokstream.Header, warn func(string)) (int64, error)
}

// Builder takes Begin, any number of Adds, and Finish. Close must follow, whatever happened.
type Builder struct {
	// Manifest holds the counts as of Finish or UpdateCounts.
	Manifest manifest.Manifest
	// Empty documents were passed over. Divided ones were longer than a best-fit row.
	Empty, Divided int64
	// Repeated documents were passed over because validation had their ids already.
	Repeated int64
	// Unmasked documents lost a mask to DropMask.
	Unmasked int64
	// Redelimited documents got the trainer's delimiters.
	Redelimited int64

	cfg     Config
	dir     *directory // or else out
	out     *bufio.Writer
	packers [2]rows.Packer

	width      int // of the input's ids
	rules      formats.Rules
	row        int64
	move       bool
	keepsMasks bool
	// watchEOS says that a warning is due if a document with a mask would mislead the loader's scan for EOS.
	watchEOS  bool
	unknown   bool // no tokenizer is known, so largest stands for its largest id
	largest   uint32
	left      int64
	metBudget bool
	doc       rows.Placement
	next      int64
	untrained int64 // tokens of the documents that were placed
	converter ids.Converter
	moved     []byte
	partMask  []byte
	// redelimiter is nil if documents keep their delimiters.
	redelimiter *redelimiter
	crowding    *trainers.Crowding
	heldOut     map[xxh3.Uint128]struct{}
	// doubtUnlessMasked is a warning that waits for the end, since a corpus with masks is not for the trainer that it is about.
	doubtUnlessMasked string
	// run is the latest documents, of one source and split. Adding each to the manifest's maps would show in the time of short ones.
	run struct {
		source string
		split  int
		manifest.Count
	}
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
func (b *Builder) Begin(input tokstream.Header) error {
	m := &b.Manifest
	b.width = input.Width
	b.unknown = input.VocabSize == 0
	// Only a trainer's folder is worth a warning about its trainer.
	warn := b.cfg.Warn
	if b.dir == nil || m.Part != nil {
		warn = func(string) {}
	}
	h, err := b.fitTrainers(input, warn)
	if err != nil {
		return err
	}
	if h != input {
		b.redelimiter = &redelimiter{from: input, to: h}
	}
	b.crowding = trainers.NewCrowding(m.Settings.Trainers())
	layout := m.Settings.Layout()
	m.FileFormat().Settle(&layout, h, warn)
	if err := m.FileFormat().Check(layout); err != nil {
		return err
	}
	if layout.Dtype.Max() < h.MaxID {
		return fmt.Errorf("%s has ids up to %d, which do not fit %s: leave out --dtype, or choose a wider one", h.Tokenizer, h.MaxID, layout.Dtype)
	}
	m.Dtype, m.Tokenizer = layout.Dtype, h
	b.rules = m.FileFormat().Rules()
	b.row = m.Row()
	b.keepsMasks = b.dir != nil && b.rules.Masks && !m.Settings.TrainerFacts().IgnoresMasks
	b.watchEOS = b.rules.ScansForEOS && h.AddedEOS && m.Part == nil
	b.move = b.rules.DelimiterFirst && h.AddedEOS && !h.AddedBOS
	if b.unknown {
		warn("no tokenizer is named, so the largest id that occurs will set vocab_size: name it with -t")
	}
	padID := h.Pad
	if padID == tokstream.None {
		padID = h.EOS
	}
	if m.Settings.Pad && padID == tokstream.None {
		return rows.ErrNoPadID
	}
	for split := range b.packers {
		b.packers[split] = rows.Packer{
			Width: m.Dtype.Width(), Row: b.row, BestFit: b.row > 0 && m.Settings.Pack == manifest.BestFit, Window: m.Window(),
			KeepsTail: m.Settings.Pad, ShortRows: b.rules.Table && !m.Settings.Pad, PadID: padID,
			Out: b.output(split), Placed: b.placed,
		}
	}
	if b.left == 0 {
		return ErrFull
	}
	return nil
}

func (b *Builder) output(split int) rows.Output {
	if b.dir != nil {
		return b.dir.newSeries(split)
	}
	return bareIDs{b.out}
}

// bareIDs is the output of a run without a folder.
type bareIDs struct{ w io.Writer }

func (o bareIDs) Write(ids []byte, _ *rows.Placement, _ int64) error {
	_, err := o.w.Write(ids)
	return err
}

func (bareIDs) EndRow() {}

// Add takes a document, for the split with that number or ByHash.
func (b *Builder) Add(d *docs.Doc, split int) (err error) {
	tokens := len(d.IDs) / b.width
	if tokens == 0 {
		b.Empty++
		return nil
	}
	if b.redelimiter != nil {
		d = b.redelimiter.apply(d)
		tokens = len(d.IDs) / b.width
		b.Redelimited++
	}
	var loss []byte
	if len(d.Loss) > 0 {
		if loss, err = b.admitMask(d, tokens); err != nil {
			return err
		}
	}
	if split == ByHash {
		split = b.choose(d.IDs)
	}
	if split == manifest.ValSplit && !b.holdOut(d.IDs, loss) {
		b.Repeated++
		return nil
	}
	b.doc = rows.Placement{Loss: loss, Entry: index.Entry{
		Source: d.Source, Split: split, Tokens: int64(tokens), TextBytes: int64(d.TextBytes), OwnEOS: d.OwnEOS, Masked: loss != nil,
	}}
	if b.unknown {
		b.largest = ids.Largest(d.IDs, b.width, b.largest)
	}
	width := b.Manifest.Dtype.Width()
	p := b.converter.Convert(d.IDs, b.width, width)
	// With a mask, a final EOS is something to learn at that place, and no mere delimiter.
	if b.move && !b.doc.Masked && int64(ids.At(p, width, tokens-1)) == b.Manifest.Tokenizer.EOS {
		b.moved = append(append(b.moved[:0], p[len(p)-width:]...), p[:len(p)-width]...)
		p, b.doc.Moved = b.moved, true
	}
	if b.row > 0 && b.doc.Tokens > b.row && !b.shorten() {
		return nil
	}
	b.metBudget = b.doc.Tokens >= b.left
	if b.doc.Tokens > b.left {
		b.doc.Cut(b.left)
	}
	p = p[:b.doc.Tokens*int64(width)]
	if b.doc.Masked {
		err = b.packMasked(p)
	} else {
		err = b.packers[split].Add(b.numbered(&b.doc), p)
	}
	if err == nil && b.metBudget {
		return ErrFull
	}
	return err
}

// numbered counts a document that goes to a packer.
func (b *Builder) numbered(d *rows.Placement) *rows.Placement {
	d.Number = b.next
	b.next++
	b.left -= d.Tokens
	return d
}

// overlong says what becomes of b.doc if it is longer than a row.
func (b *Builder) overlong() string {
	if b.doc.Masked {
		return cmp.Or(b.Manifest.Settings.Overlong, manifest.Drop)
	}
	return cmp.Or(b.Manifest.Settings.Overlong, manifest.Split)
}

// shorten deals with b.doc, which is longer than a row, and reports whether any of it is left.
func (b *Builder) shorten() bool {
	m := &b.Manifest
	switch b.overlong() {
	case manifest.Drop:
		m.OverlongDocs++
		m.OverlongTokens += b.doc.Tokens
		return false
	case manifest.Truncate:
		m.TruncatedDocs++
		m.OverlongTokens += b.doc.Tokens - b.row
		b.doc.Cut(b.row)
	}
	return true
}

func (b *Builder) placed(d *rows.Placement) error {
	if d.Source != b.run.source || d.Split != b.run.split {
		b.UpdateCounts()
		b.run.source = d.Source
		b.run.split = d.Split
	}
	b.run.Docs++
	b.run.Tokens += d.Tokens
	b.crowding.Add(d.Tokens, d.Split == manifest.ValSplit)
	if d.Masked {
		b.Manifest.Masked = true
		b.untrained += d.Tokens - int64(mask.CountIn(d.Loss, 0, int(d.Tokens)))
	}
	if b.dir == nil {
		return nil
	}
	return b.dir.index.add(d)
}

// UpdateCounts makes Manifest count every document that has its place.
func (b *Builder) UpdateCounts() {
	if b.run.Docs > 0 {
		b.Manifest.AddCount(b.run.source, b.run.split, b.run.Count)
		b.run.Count = manifest.Count{}
	}
}

// Close drops whatever was not finished, and unlocks the folder.
func (b *Builder) Close() {
	if b.dir != nil {
		b.dir.folder.Close()
	}
}
