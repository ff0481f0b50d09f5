package formats

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/tokstream"
)

// nanotron is datatrove's .ds: bare ids, the end of each document, and three lines of metadata.
type nanotron struct{ plain }

func (nanotron) Rules() Rules {
	return Rules{Dtypes: []Dtype{Uint16, Uint32}, WholeDocs: true, RowExtra: 1}
}

func (nanotron) Check(l Layout) error {
	if strings.ContainsAny(l.Tokenizer, "|\r\n") {
		return fmt.Errorf("nanotron cannot read a tokenizer's name with | or a line break in it (%q): give another with --tokenizer-name", l.Tokenizer)
	}
	return nil
}

func (nanotron) Settle(l *Layout, h tokstream.Header, _ func(string)) {
	l.Dtype = cmp.Or(l.Dtype, narrowest(h))
	l.Tokenizer = cmp.Or(l.Tokenizer, h.Tokenizer)
}

func (nanotron) Path(l Layout, split string, n int) string {
	return inSplitFolder(l, split, stem(l, split, n)+".ds")
}

func (nanotron) AlsoLoads(l Layout, split, file string) bool {
	return matches(inSplitFolder(l, split, "*.ds"), file) || matches(inSplitFolder(l, split, "*.metadata"), file)
}

func (nanotron) Sidecars(shard string) []string {
	return []string{shard + ".index", shard + ".metadata"}
}

func (nanotron) NewEncoder(l Layout, to Files) Encoder {
	return &nanotronEncoder{layout: l, index: to.Sidecars[0], metadata: to.Sidecars[1]}
}

type nanotronEncoder struct {
	layout          Layout
	index, metadata io.Writer
	end             [8]byte
}

// Span lists padding too, so that positions start anew at the row after it.
func (e *nanotronEncoder) Span(s Span) error {
	_, err := e.index.Write(binary.LittleEndian.AppendUint64(e.end[:0], uint64(s.End)))
	return err
}

func (e *nanotronEncoder) Finish(tokens int64) error {
	rounded := human.Count(tokens)
	number := strings.TrimRight(rounded, "kMBT")
	prefix := strings.Replace(rounded[len(number):], "B", "G", 1)
	_, err := fmt.Fprintf(e.metadata, "%s%s %sT", nanotronMetadata(e.layout, tokens), number, prefix)
	return err
}

// nanotronMetadata is the two lines that programs read; the third is for people.
func nanotronMetadata(l Layout, tokens int64) string {
	return fmt.Sprintf("%s|%d\n%d\n", l.Tokenizer, l.Dtype.Width(), tokens)
}

func (nanotron) Verify(l Layout, name string, file *io.SectionReader, tokens int64) error {
	if strings.HasSuffix(name, ".metadata") {
		if text, err := io.ReadAll(file); err != nil || !strings.HasPrefix(string(text), nanotronMetadata(l, tokens)) {
			return errors.New("it does not give the shard's tokenizer, id width and token count")
		}
		return nil
	}
	r := newNumberReader(file)
	for last := uint64(0); ; {
		end := r.next(8)
		if errors.Is(r.err, io.EOF) && last == uint64(tokens) {
			return nil
		}
		if r.err != nil || end <= last {
			return fmt.Errorf("its offsets do not rise to the shard's %d tokens", tokens)
		}
		last = end
	}
}
