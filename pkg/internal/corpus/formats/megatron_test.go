package formats

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"
)

func TestMegatronPointersPass32Bits(t *testing.T) {
	var idx bytes.Buffer
	e := megatron{}.NewEncoder(Layout{Dtype: Uint16}, io.Discard, []io.Writer{&idx})
	for i := range int64(3) {
		if err := e.Span(Span{Start: i * 1e9, End: (i + 1) * 1e9, Doc: i}); err != nil {
			t.Fatal(err)
		}
	}
	var pointers [3]int64
	if err := e.Finish(3e9); err != nil {
		t.Fatal(err)
	}
	if _, err := binary.Decode(idx.Bytes()[34+12:], binary.LittleEndian, &pointers); err != nil || pointers != [3]int64{0, 2e9, 4e9} {
		t.Error(pointers, err)
	}
}
