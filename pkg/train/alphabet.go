package train

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/train/internal/merge"
)

// charCount is a character that the base has no token for. The characters of a byte-level base are bytes.
type charCount struct {
	text  string
	count int64
}

// missingChars lists the characters that deserve a token, the most frequent first.
func (p *training) missingChars(parts []merge.Words) (chars []charCount) {
	counts := p.base.countChars(parts)
	for _, token := range p.base.tokens {
		delete(counts, p.pieces.Text(token))
	}
	for char, count := range counts {
		// With byte fallback an ASCII character, such as Llama 2's line end, is one id already.
		isOneID := char[0] < utf8.RuneSelf && p.base.model.Fallback != nil
		isKept := p.KeepASCII && p.base.isASCII(char)
		if count >= p.MinFrequency && !isOneID && !isKept {
			chars = append(chars, charCount{char, count})
		}
	}
	slices.SortFunc(chars, func(a, b charCount) int {
		return cmp.Or(cmp.Compare(b.count, a.count), strings.Compare(a.text, b.text))
	})
	return chars
}

func (b *base) countChars(parts []merge.Words) map[string]int64 {
	var bytes [256]int64
	runes := map[rune]int64{}
	for _, part := range parts {
		for word, count := range part {
			if b.model.Bytes {
				for _, c := range word {
					bytes[c] += count
				}
				continue
			}
			for _, r := range string(word) {
				runes[r] += count
			}
		}
	}
	counts := map[string]int64{}
	for c, count := range bytes {
		if count > 0 {
			counts[string([]byte{byte(c)})] = count
		}
	}
	for r, count := range runes {
		counts[string(r)] = count
	}
	return counts
}
