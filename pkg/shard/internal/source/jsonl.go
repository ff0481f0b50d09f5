package source

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
)

func (r *Reader) readJSONL(in *store.Reader) error {
	var (
		lines   = jsonl.NewReader(in, in.Name, r.Options)
		scanner = jsonl.Scanner{NoText: true}
		batch   jsonl.Batch
		numbers []uint32
		text    []byte
		doc     tokstream.Doc
		begun   bool
	)
	// The tokenizer is loaded late, so that plain text gets its own error first.
	begin := func() error {
		if begun {
			return nil
		}
		begun = true
		return r.beginDescribed(in.Name)
	}
	visit := func(record *jsonl.Record) (err error) {
		list := record.Get("ids")
		if list == nil || list[0] != '[' {
			return jsonl.Bad(errors.New(`no list of "ids": put tokenize in front of packbin`))
		}
		if err := begin(); err != nil {
			return err
		}
		if numbers, err = r.parseIDs(numbers[:0], list); errors.Is(err, errNotAnID) {
			return jsonl.Bad(err)
		} else if err != nil { // the wrong tokenizer or type, which --skip-bad must not hide
			return fmt.Errorf("%s:%d: %w", in.Name, record.Number, err)
		}
		text = text[:0]
		if value := record.Get("text"); value != nil && value[0] == '"' {
			text = jsonl.AppendUnquoted(text, value)
		}
		doc = tokstream.Doc{Source: record.Source, IDs: tokstream.AppendIDs(doc.IDs[:0], numbers, r.header.Width), TextBytes: len(text)}
		return r.Visit(doc)
	}
	for {
		if err := lines.Next(&batch); errors.Is(err, io.EOF) {
			return begin()
		} else if err != nil {
			return err
		}
		counts, err := scanner.Scan(&batch, visit)
		if r.Counts.Add(counts); err != nil {
			return err
		}
	}
}

var errNotAnID = errors.New("not a whole number from 0 up (mend the line, or pass --skip-bad)")

// parseIDs reads a valid JSON list.
func (r *Reader) parseIDs(dst []uint32, list []byte) ([]uint32, error) {
	for element := range jsonl.Elements(list) {
		id, ok := wholeNumber(element)
		if !ok {
			return nil, fmt.Errorf(`"ids" holds %.20s, which is %w`, element, errNotAnID)
		}
		if id > uint64(r.header.MaxID) {
			return nil, r.tooLarge(fmt.Sprintf("%.20s", element))
		}
		dst = append(dst, uint32(id))
	}
	return dst, nil
}

// wholeNumber takes 7.0 too, as a table of floats writes it. A result past 32 bits is only known to be so.
func wholeNumber(value []byte) (n uint64, ok bool) {
	for _, c := range value {
		if c-'0' > 9 || n > math.MaxUint32 {
			x, err := strconv.ParseFloat(string(value), 64)
			return uint64(min(x, 1<<33)), err == nil && x >= 0 && x == math.Trunc(x)
		}
		n = 10*n + uint64(c-'0')
	}
	return n, true
}
