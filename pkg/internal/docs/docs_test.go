package docs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"tokpipe/internal/store"
	"tokpipe/pkg/tokstream"
)

func readAll(src io.Reader, form Form, h tokstream.Header) (all [][]uint32, err error) {
	r, err := NewReader(store.NewReader(src, "in"), form, Options{RawWidth: 2, Describe: func() (tokstream.Header, error) { return h, nil }})
	var b Batch
	for err == nil {
		err = r.Next(&b)
		for _, d := range b.Docs {
			all = append(all, tokstream.ParseIDs(nil, d.IDs, r.Header.Width))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, err
}

func header(bos, eos int64) tokstream.Header {
	return tokstream.Header{VocabSize: 10, MaxID: 9, Width: 2, BOS: bos, EOS: eos, Pad: tokstream.None, AddedBOS: bos >= 0, AddedEOS: eos >= 0}
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	for _, c := range []struct {
		header tokstream.Header
		docs   [][]uint32
	}{
		{header(-1, 0), [][]uint32{{1, 2, 0}, {3, 0}}},
		{header(9, -1), [][]uint32{{9, 1, 2}, {9, 3}}},
		{header(9, 0), [][]uint32{{9, 1, 9, 0}, {9, 3, 0}}},
		{header(0, 0), [][]uint32{{0, 1, 2, 0}, {0, 3, 0}}},
	} {
		var inputs [3]bytes.Buffer
		stream, _ := tokstream.NewWriter(&inputs[Stream], c.header)
		for _, ids := range c.docs {
			_ = stream.Write(tokstream.Doc{IDs: tokstream.AppendIDs(nil, ids, 2)})
			inputs[Raw].Write(tokstream.AppendIDs(nil, ids, 2))
			fmt.Fprintf(&inputs[Records], "{\"ids\":%s}\n", strings.ReplaceAll(fmt.Sprint(ids), " ", ".0, "))
		}
		_ = stream.Close()
		for form := range inputs {
			data := inputs[form].Bytes()
			if got, _ := Sniff(store.NewReader(bytes.NewReader(data), "in")); got != Form(form) {
				t.Errorf("form %d is taken for %d", form, got)
			}
			got, err := readAll(iotest.OneByteReader(bytes.NewReader(data)), Form(form), c.header)
			if err != nil || fmt.Sprint(got) != fmt.Sprint(c.docs) {
				t.Errorf("form %d: got %v, %v; want %v", form, got, err, c.docs)
			}
		}
	}
}

func TestSniffLooksPastAFalseStart(t *testing.T) {
	for head, want := range map[string]Form{
		"\xef\xbb\xbf{\"t\":\"caf\xe9\"}\n": Records,
		"caf\xe9\n{\"ids\":[1]}\n":          Records,
		"\x1b[0mloading\n{\"ids\": [1]}\n":  Records,
		"\x01{\"\x00\x00\x00":               Raw, // the ids 31489, 34 and 0
		"\x01\x00\n{\"\x00\x00\x00":         Raw,
	} {
		if got, err := Sniff(store.NewReader(strings.NewReader(head), "in")); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", head, got, err, want)
		}
	}
}

// FuzzReader holds that no form lets an id past the header, and that raw ids lose nothing.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x09\x00"), int8(0), int8(0))
	f.Add([]byte(`{"ids":[1,2e0,10]}`), int8(-1), int8(2))
	f.Fuzz(func(t *testing.T, data []byte, bos, eos int8) {
		for _, form := range []Form{Records, Raw} {
			all, err := readAll(bytes.NewReader(data), form, header(int64(bos), int64(eos)))
			var joined []byte
			for _, ids := range all {
				joined = tokstream.AppendIDs(joined, ids, 2)
				for _, id := range ids {
					if id > 9 {
						t.Fatalf("form %d gave the id %d", form, id)
					}
				}
			}
			if form == Raw && err == nil && !bytes.Equal(joined, data) {
				t.Fatalf("got %v", all)
			}
		}
	})
}
