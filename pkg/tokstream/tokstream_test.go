package tokstream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func readAll(data []byte) (h Header, docs []Doc, err error) {
	r, err := NewReader(bytes.NewReader(data), "in")
	for err == nil {
		var b Block
		if err = r.Next(&b); errors.Is(err, io.EOF) {
			return r.Header(), docs, nil
		}
		docs = append(docs, b.Docs...)
	}
	return h, docs, err
}

func writeAll(t testing.TB, h Header, docs []Doc) []byte {
	var out bytes.Buffer
	w, err := NewWriter(&out, h)
	for i := 0; err == nil && i < len(docs); i++ {
		err = w.Write(docs[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// released was written by the first release. It must open in every later one.
func released(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.tok")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1StillOpens(t *testing.T) {
	h, docs, err := readAll(released(t))
	want := Header{Tokenizer: "small", SHA256: "999", VocabSize: 1000, MaxID: 999, Width: 2, BOS: None, EOS: 9, Pad: None, AddedEOS: true}
	if err != nil || h != want || len(docs) != 6 || !reflect.DeepEqual(docs[1], Doc{Source: "source1", IDs: []byte{0xe7, 3, 9, 0}, TextBytes: 3}) {
		t.Errorf("%+v, %v, %v", h, docs, err)
	}
}

func TestEveryCutAndEveryFlippedBitIsAnError(t *testing.T) {
	data := released(t)
	for i := range data {
		if _, _, err := readAll(data[:i]); err == nil {
			t.Errorf("the first %d bytes pass", i)
		}
		for bit := range 8 {
			flipped := slices.Clone(data)
			flipped[i] ^= 1 << bit
			if _, _, err := readAll(flipped); err == nil {
				t.Errorf("bit %d of byte %d may be flipped", bit, i)
			}
		}
	}
}

func TestJoinedStreamsAreAStreamOfOneTokenizer(t *testing.T) {
	h, docs, _ := readAll(released(t))
	long := slices.Repeat(docs, 5000)
	if _, got, err := readAll(append(writeAll(t, h, long), released(t)...)); err != nil || !reflect.DeepEqual(got, append(long, docs...)) {
		t.Errorf("%d documents, %v", len(got), err)
	}
	h.SHA256 = "other"
	if _, _, err := readAll(append(released(t), writeAll(t, h, docs)...)); err == nil || !strings.Contains(err.Error(), "different tokenizers") {
		t.Error(err)
	}
}

func TestIDsSurviveBothWidths(t *testing.T) {
	var ids []uint32
	for n := range uint32(100) {
		ids = append(ids, 65535-n*613)
		for _, width := range []int{2, 4} {
			data := AppendIDs(nil, ids, width)
			if binary.LittleEndian.Uint16(data[int(n)*width:]) != uint16(ids[n]) || !slices.Equal(ParseIDs(nil, data, width), ids) {
				t.Fatalf("%d ids of width %d", len(ids), width)
			}
		}
	}
}

var small = Header{MaxID: 999, Width: 2, BOS: None, EOS: None, Pad: None}

func TestStreamsMayDifferInTheirPadID(t *testing.T) {
	padded := small
	padded.Pad = 7
	if err := small.Compatible(padded); err != nil {
		t.Error(err)
	}
}

var masked = []Doc{
	{IDs: make([]byte, 20), Loss: []byte{0x80, 3}, OwnEOS: true},
	{IDs: []byte{1, 0}, Source: "plain"},
	{IDs: make([]byte, 16), Loss: []byte{0xff}},
	{IDs: []byte{2, 0}, Loss: []byte{0}},
}

func TestMasksFollowTheirIDs(t *testing.T) {
	long := Doc{IDs: make([]byte, 2*blockSize), Loss: bytes.Repeat([]byte{0x5a}, blockSize/8)}
	want := slices.Concat(masked, []Doc{long}, masked)
	data := writeAll(t, small, want)
	if _, got, err := readAll(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d documents, %v", len(got), err)
	}
	first := slices.Concat([]byte{10, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0}, make([]byte, 20), []byte{0x80, 3})
	if !bytes.Contains(data, first) {
		t.Error("the layout is not that of docs/token-stream.md")
	}
}

func TestAMaskThatDoesNotFitIsRefused(t *testing.T) {
	w, _ := NewWriter(io.Discard, small)
	for _, loss := range [][]byte{{1}, {1, 4}, {1, 0, 0}} {
		if err := w.Write(Doc{IDs: make([]byte, 20), Loss: loss}); err == nil || !strings.Contains(err.Error(), "mask of 10 ids") {
			t.Errorf("%v: %v", loss, err)
		}
	}
}

// FuzzReader mends the checksums, so that damage reaches what lies behind them.
func FuzzReader(f *testing.F) {
	f.Add(released(f))
	f.Add(writeAll(f, small, masked))
	f.Add(bytes.Repeat(released(f), 2))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Clone(data)
		for rest := data[min(len(data), MagicLength+1):]; len(rest) >= frameHeaderSize; {
			size := frameHeaderSize + int(binary.LittleEndian.Uint32(rest[4:]))
			if size > len(rest) {
				break
			}
			copy(rest, frame(rest[0], rest[frameHeaderSize:size]))
			rest = rest[size:]
		}
		if h, docs, err := readAll(data); err == nil {
			if _, again, err := readAll(writeAll(t, h, docs)); err != nil || !reflect.DeepEqual(again, docs) {
				t.Errorf("what was read does not survive writing: %v", err)
			}
		}
	})
}
