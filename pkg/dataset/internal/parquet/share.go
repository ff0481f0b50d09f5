package parquet

// Shares returns, for each row in rows, the share of the stored bytes that lies
// before it. The rows ascend. Those of one group count as equal.
func (f *File) Shares(rows ...int64) []float64 {
	shares := make([]float64, len(rows))
	var before float64
	var first int64
	next := 0
	for _, g := range f.groups {
		var size float64
		for _, c := range g.Columns {
			size += float64(c.Chunk.CompressedSize)
		}
		for ; next < len(rows) && rows[next] <= first+g.Rows; next++ {
			shares[next] = before + size*float64(rows[next]-first)/float64(g.Rows)
		}
		before, first = before+size, first+g.Rows
	}
	for i := range shares {
		shares[i] /= max(before, 1)
	}
	return shares
}
