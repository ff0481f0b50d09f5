package formats

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"tokpipe/internal/human"
)

// llmc is that of llm.c and modded-nanogpt: 256 int32 words, then the ids.
type llmc struct{ plain }

const llmcHeaderSize = 1024

func (llmc) Rules() Rules {
	return Rules{Dtypes: []Dtype{Uint16, Uint32}, DelimiterFirst: true, ShardTokens: 100e6, Batched: true}
}

func (llmc) Check(l Layout) error {
	// The C loader seeks with an int, and the last shard may grow by a short one.
	most := (math.MaxInt32-llmcHeaderSize)/int64(cmp.Or(l.Dtype, Uint16).Width()) - MinShard
	if l.ShardTokens > most {
		return fmt.Errorf("llm.c cannot read a shard of 2 GiB: keep --shard-tokens at or below %s", human.Exact(most))
	}
	return nil
}

func (llmc) Path(l Layout, split string, n int) string { return valFirstStem(l, split, n) + ".bin" }

func (llmc) Header(d Dtype, tokens int64) []byte {
	magic, version := uint32(20240520), uint32(1)
	if d != Uint16 {
		magic, version = 20240801, 7
	}
	header := make([]byte, llmcHeaderSize)
	for i, word := range []uint32{magic, version, uint32(tokens)} {
		binary.LittleEndian.PutUint32(header[4*i:], word)
	}
	return header
}

// valFirstStem follows the convention that shard 0 is for validation and training starts at 1.
func valFirstStem(l Layout, split string, n int) string {
	if split == Train && n != Any {
		n++
	}
	l.Name = cmp.Or(l.Name, "corpus")
	return stem(l, split, n)
}
