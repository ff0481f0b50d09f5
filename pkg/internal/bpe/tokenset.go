package bpe

// tokenSet is a few tokens that nearly every search misses, so a filter stands before the map.
type tokenSet struct {
	ids    map[string]uint32
	filter [1 << 9]uint64
}

// filterBit hashes a word's length and three of its bytes.
func filterBit[T string | []byte](word T) uint32 {
	n := len(word)
	return (uint32(n)<<24 | uint32(word[n/2])<<16 | uint32(word[n/4])<<8 | uint32(word[n-1])) * 0x9e3779b1 >> 17
}

func (s *tokenSet) add(token string, id uint32) {
	if s.ids == nil {
		s.ids = map[string]uint32{}
	}
	bit := filterBit(token)
	s.ids[token] = id
	s.filter[bit/64] |= 1 << (bit % 64)
}

func (s *tokenSet) find(word []byte) (id uint32, ok bool) {
	if bit := filterBit(word); s.filter[bit/64]>>(bit%64)&1 != 0 {
		id, ok = s.ids[string(word)]
	}
	return id, ok
}
