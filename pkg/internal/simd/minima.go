package simd

const (
	// PlaceBits is how many low bits of a candidate are its own index in the pool.
	// The rest is a merge's rank, so the least candidate is the leftmost of the best.
	PlaceBits = 11
	// PoolSize is the number of candidates in a pool.
	PoolSize = 1 << PlaceBits
	// NoRank is the rank of a pair that does not merge.
	NoRank = 1<<(32-PlaceBits) - 1
	// MinRow is the narrowest row.
	MinRow = 16
)

// Minima finds the next merge of many words at once. Each word has a row of pool,
// width long, a power of two from MinRow up. Each of active names a row by any
// place in it, and is replaced by the row's least candidate, or left out if that has NoRank.
func Minima(active []uint32, pool *[PoolSize]uint32, width int) []uint32 {
	if vector {
		return active[:minimaVector(active, pool, width)]
	}
	return active[:minimaGo(active, pool, width)]
}

func minimaGo(active []uint32, pool *[PoolSize]uint32, width int) (n int) {
	for _, place := range active {
		least := ^uint32(0)
		for row := pool[int(place)&(PoolSize-width):][:width]; len(row) >= 8; row = row[8:] {
			least = min(least, min(min(row[0], row[1]), min(row[2], row[3])), min(min(row[4], row[5]), min(row[6], row[7])))
		}
		active[n] = least
		if least>>PlaceBits != NoRank {
			n++
		}
	}
	return n
}
