package shard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/shard/internal/build"
	"tokpipe/pkg/tokstream"
)

// MergeOptions are Merge's.
type MergeOptions struct {
	Destination
	// Override changes the settings that the parts were made with. It may be nil.
	Override func(*Settings)
}

// Merge joins the parts in dirs by their numbers, and cuts rows and shards
// afresh. Corpora that are not parts are joined in the order given.
func Merge(ctx context.Context, dirs []string, opt MergeOptions) (Stats, error) {
	meta, err := parseMeta(opt.Meta)
	if err != nil {
		return Stats{}, err
	}
	if opt.Dir == "" || len(dirs) == 0 {
		return Stats{}, optionErrorf("merge takes -o DIR and the folders of the parts")
	}
	parts, err := openParts(dirs, opt.Dir)
	if err != nil {
		return Stats{}, err
	}
	header, err := commonHeader(parts)
	if err != nil {
		return Stats{}, err
	}
	settings, err := commonSettings(parts, opt.Override)
	if err != nil {
		return Stats{}, err
	}
	cfg := opt.config(ctx, settings)
	warnings := commonWarnings(parts)
	for _, warning := range someWarnings(warnings) {
		cfg.Warn(warning)
	}
	return write(ctx, cfg, meta, func(b *build.Builder) error {
		b.Manifest.Meta, b.Manifest.Warnings = commonMeta(parts), warnings
		if err := b.Begin(header); err != nil {
			return err
		}
		copies := newOverlap()
		if err := addParts(ctx, b, parts, copies, opt.Progress); err != nil {
			return err
		}
		warnOfOverlap(b, parts, copies, cfg.Warn)
		return nil
	})
}

// warnOfOverlap records its warning only for parts. Whole corpora may share documents on purpose, and have only their paths for names.
func warnOfOverlap(b *build.Builder, parts []*corpus.Corpus, copies *overlap, warn func(string)) {
	warning := copies.warning(func(i int) string {
		if parts[i].Part == nil {
			return parts[i].Dir
		}
		return parts[i].Part.String()
	})
	if warning == "" {
		return
	}
	warn(warning)
	if parts[0].Part != nil {
		// It goes first, so that it shows however many others there are.
		b.Manifest.Warnings = slices.Insert(b.Manifest.Warnings, 0, warning)
	}
}

func addParts(ctx context.Context, b *build.Builder, parts []*corpus.Corpus, copies *overlap, progress Progress) error {
	var total int64
	for _, p := range parts {
		total += p.TotalTokens - p.Padding
	}
	count, full := progress.counter(ctx, total), false
	settings, width := b.Manifest.Settings, b.Manifest.Tokenizer.Width
	var converter ids.Converter
	for i, p := range parts {
		// A document that a budget cut has another hash now, so splits are kept where they can be.
		keepSplits := p.Settings.ValFraction == settings.ValFraction && p.Settings.Seed == settings.Seed
		add := func(d *docs.Doc, split int) error {
			if !keepSplits {
				split = build.ByHash
			}
			d.IDs = converter.Convert(d.IDs, p.Tokenizer.Width, width)
			count(len(d.IDs) / width)
			copies.add(d)
			return b.Add(d, split)
		}
		err := p.WhileVerifying(ctx, func(ctx context.Context) error {
			err := p.Docs(ctx, nil, add)
			full = errors.Is(err, build.ErrFull)
			return unlessFull(err)
		})
		copies.endPart(i)
		if err != nil || full {
			return err
		}
	}
	return nil
}

// openParts returns all the parts of one job, in order.
func openParts(dirs []string, target string) ([]*corpus.Corpus, error) {
	var parts []*corpus.Corpus
	targetInfo, _ := os.Stat(target)
	for _, dir := range dirs {
		p, err := corpus.Open(dir)
		if err != nil {
			return nil, err
		}
		if os.SameFile(p.DirInfo, targetInfo) {
			return nil, optionErrorf("%s is both a part and -o: merge into another folder", p.Dir)
		}
		if slices.ContainsFunc(parts, func(other *corpus.Corpus) bool { return os.SameFile(p.DirInfo, other.DirInfo) }) {
			return nil, fmt.Errorf("%s is given twice", p.Dir)
		}
		parts = append(parts, p)
		if first := parts[0]; (p.Part == nil) != (first.Part == nil) || p.Part != nil && p.Part.Count != first.Part.Count {
			return nil, fmt.Errorf("%s is %s and %s is %s: give the parts of one job", first.Dir, role(first), p.Dir, role(p))
		}
	}
	if parts[0].Part == nil {
		return parts, nil
	}
	slices.SortStableFunc(parts, func(a, b *corpus.Corpus) int { return cmp.Compare(a.Part.Index, b.Part.Index) })
	return parts, checkNumbers(parts)
}

func role(c *corpus.Corpus) string {
	if c.Part == nil {
		return "a whole corpus"
	}
	return "part " + c.Part.String()
}

func checkNumbers(parts []*corpus.Corpus) error {
	given := map[int]string{}
	for _, p := range parts {
		if other, twice := given[p.Part.Index]; twice {
			return fmt.Errorf("part %v is given twice, as %s and %s", p.Part, other, p.Dir)
		}
		given[p.Part.Index] = p.Dir
	}
	count := parts[0].Part.Count
	if len(parts) == count {
		return nil
	}
	const most = 10
	var missing []string
	for i := 0; i < count && len(missing) <= most; i++ {
		if given[i] == "" {
			missing = append(missing, strconv.Itoa(i)+"/"+strconv.Itoa(count))
		}
	}
	if len(missing) > most {
		missing[most] = "..."
	}
	return fmt.Errorf("parts are missing (%s): build them, and name all %d", strings.Join(missing, ", "), count)
}

func commonHeader(parts []*corpus.Corpus) (tokstream.Header, error) {
	common := parts[0].Tokenizer
	for _, p := range parts[1:] {
		h := p.Tokenizer
		if h.SHA256 == "" && common.SHA256 == "" { // no tokenizer was named, and each knows only its own ids
			h.MaxID, h.VocabSize = max(h.MaxID, common.MaxID), max(h.VocabSize, common.VocabSize)
			common.MaxID, common.VocabSize = h.MaxID, h.VocabSize
		}
		h.Width = max(h.Width, common.Width)
		common.Width = h.Width
		if err := common.Compatible(h); err != nil {
			return common, fmt.Errorf("%s and %s were %w", parts[0].Dir, p.Dir, err)
		}
	}
	return common, nil
}

func commonSettings(parts []*corpus.Corpus, override func(*Settings)) (common Settings, err error) {
	for i, p := range parts {
		s := p.Settings
		if override != nil {
			override(&s)
		}
		if s.SeqLen == 0 && s.Overlong == p.Settings.Overlong { // It goes with the rows that it was about.
			s.Overlong = ""
		}
		if s = s.WithDefaults(); i > 0 && s != common {
			first, _ := jsonx.Marshal(common)
			this, _ := jsonx.Marshal(s)
			return common, fmt.Errorf("%s was packed with %s and %s with %s: give merge the flags to use", parts[0].Dir, first, p.Dir, this)
		}
		common = s
	}
	if err := common.Check(); err != nil {
		return common, blameKeptSettings(err, parts[0], override)
	}
	return common, nil
}

// blameKeptSettings adds to an error of Check that the flag which it names may be one that p was packed with.
func blameKeptSettings(err error, p *corpus.Corpus, override func(*Settings)) error {
	var given Settings
	if override != nil {
		override(&given)
	}
	if alone := given.Check(); alone != nil && alone.Error() == err.Error() {
		return OptionError{err}
	}
	kept, _ := jsonx.Marshal(p.Settings)
	return optionErrorf("%w; %s was packed with %s, and merge keeps each value unless you give another, or 0 or '' for none", err, p.Dir, kept)
}

func commonWarnings(parts []*corpus.Corpus) (warnings []string) {
	for _, p := range parts {
		warnings = append(warnings, p.Warnings...)
	}
	return warnings
}

// commonMeta keeps a value that all parts share, and otherwise lists each part's.
func commonMeta(parts []*corpus.Corpus) map[string]json.RawMessage {
	meta := map[string]json.RawMessage{}
	for _, p := range parts {
		for key := range p.Meta {
			if meta[key] != nil {
				continue
			}
			values := make([][]byte, len(parts))
			for i, other := range parts {
				if values[i] = other.Meta[key]; len(values[i]) == 0 {
					values[i] = []byte("null")
				}
			}
			meta[key] = values[0]
			if slices.ContainsFunc(values, func(value []byte) bool { return !bytes.Equal(value, values[0]) }) {
				meta[key] = fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",")))
			}
		}
	}
	return meta
}
