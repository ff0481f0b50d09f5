package dataset_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"tokpipe/pkg/dataset"
)

// checkEncoding writes values as one column of small pages, in both versions of the page, and reads them back.
func checkEncoding[T any](t *testing.T, encoding format.Encoding, leaf parquet.Node, values []T) {
	type record struct {
		V *T `parquet:"v" json:"v"`
	}
	schema := parquet.NewSchema("", parquet.Group{"v": parquet.Optional(parquet.Encoded(leaf, parquet.LookupEncoding(encoding)))})
	// The counts lie on both sides of a miniblock of 32 differences and a block of 128.
	for _, count := range []int{1, 2, 33, 34, 129, 130, len(values)} {
		var rows []record
		for i := range count {
			rows = append(rows, record{&values[i]})
			if i%50 == 0 {
				rows = append(rows, record{})
			}
		}
		for _, version := range []int{1, 2} {
			t.Run(fmt.Sprintf("%v/%T/%d/v%d", encoding, values[0], count, version), func(t *testing.T) {
				var file, want bytes.Buffer
				if err := parquet.Write(&file, rows, schema, parquet.DataPageVersion(version), parquet.PageBufferSize(2048)); err != nil {
					t.Fatal(err)
				}
				written, err := parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
				if err != nil {
					t.Fatal(err)
				}
				if used := written.Metadata().RowGroups[0].Columns[0].MetaData.Encoding; !slices.Contains(used, encoding) {
					t.Fatalf("the writer chose %v", used)
				}
				for _, row := range rows {
					_ = json.NewEncoder(&want).Encode(row)
				}
				read(t, "a.parquet", file.String(), dataset.Options{}).want(t, want.String())
			})
		}
	}
}

// letters is a fixed-length value that reads as a string.
type letters [4]byte

func (l letters) MarshalText() ([]byte, error) { return l[:], nil }

func TestParquetEncodings(t *testing.T) {
	// The extremes make differences that overflow.
	longs := []int64{math.MaxInt64, math.MinInt64, 0, -1}
	ints := []int32{math.MinInt32, math.MaxInt32, 0, -1}
	texts := []string{"prefix", "prefix and more", "", "pre", "é", "è"}
	var doubles []float64
	var floats []float32
	var fixed []letters
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		// The width of the differences falls from 64 bits to none.
		longs = append(longs, int64(random.Uint64()>>(i/14)))
		ints = append(ints, int32(random.Uint32()>>(i/28)))
		texts = append(texts, fmt.Sprintf("page %d%s", i/3, strings.Repeat("x", random.IntN(20))))
		doubles = append(doubles, float64(random.IntN(1e9))-5e8+0.125)
		floats = append(floats, float32(random.IntN(1000))-500+0.5)
		fixed = append(fixed, letters(fmt.Appendf(nil, "%04d", i/2)))
	}
	checkEncoding(t, format.DeltaBinaryPacked, parquet.Int(64), longs)
	checkEncoding(t, format.DeltaBinaryPacked, parquet.Int(32), ints)
	checkEncoding(t, format.DeltaLengthByteArray, parquet.String(), texts)
	checkEncoding(t, format.DeltaByteArray, parquet.String(), texts)
	checkEncoding(t, format.DeltaByteArray, parquet.Leaf(parquet.FixedLenByteArrayType(4)), fixed)
	checkEncoding(t, format.ByteStreamSplit, parquet.Leaf(parquet.DoubleType), doubles)
	checkEncoding(t, format.ByteStreamSplit, parquet.Leaf(parquet.FloatType), floats)
}
