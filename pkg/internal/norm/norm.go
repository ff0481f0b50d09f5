// Package norm normalizes text exactly as Hugging Face tokenizers does.
//
// Its tables are probed from that library, whose normal forms are those of
// Unicode 9. Unlike x/text, it never breaks up a long run of marks.
package norm

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// A Step rewrites src, which must be valid UTF-8. If that changes nothing it
// returns dst and false, and the caller goes on using src. Otherwise it
// appends the result to dst. The two must not overlap.
type Step func(dst, src []byte) (out []byte, changed bool)

// The Steps for Unicode's four normal forms.
var NFC, NFD, NFKC, NFKD Step = nfc.apply, nfd.apply, nfkc.apply, nfkd.apply

type form struct {
	// A character with none of these is stable: it stays, and shields what is before it from what follows.
	unstable   props
	decomposes props
	field      int
	edges      edges
}

// Only a byte from the first edge up to the second, from the third up to the
// fourth, or from the fifth on can begin an unstable character. That passes
// over Han, and for NFC over most Latin and Cyrillic.
type edges struct{ a, b, c, d, e uint64 }

// Adding edge-k*ones to the low seven bits of eight bytes sets the high bit of
// those that are at least k, provided that they are not ASCII.
const edge = 0x100 * ones

// suspects returns a bit for each byte that the edges do not rule out.
func (e *edges) suspects(text *[window]byte) uint64 {
	return e.eight(text[0:]) | e.eight(text[8:])<<8 | e.eight(text[16:])<<16 | e.eight(text[24:])<<24 |
		e.eight(text[32:])<<32 | e.eight(text[40:])<<40 | e.eight(text[48:])<<48 | e.eight(text[56:])<<56
}

func (e *edges) eight(text []byte) uint64 {
	const gather = 0x0002040810204081
	w := word(text)
	low := w &^ highs
	return ((low + e.a) ^ (low + e.b) ^ (low + e.c) ^ (low + e.d) ^ (low + e.e)) & w & highs * gather >> 56
}

var (
	nfc  = form{class | notNFC | joinsPrevious, notNFD, canonical, edges{edge - 0xCC*ones, edge - 0xD0*ones, edge - 0xD2*ones, edge - 0xE4*ones, edge - 0xEA*ones}}
	nfkc = form{class | notNFKC | joinsPrevious, notNFKD, compatible, edges{edge - 0xC2*ones, edge - 0xD0*ones, edge - 0xD2*ones, edge - 0xE4*ones, edge - 0xEA*ones}}
	nfd  = form{class | notNFD, notNFD, canonical, edges{edge - 0xC3*ones, edge - 0xC3*ones, edge - 0xC3*ones, edge - 0xE4*ones, edge - 0xEA*ones}}
	nfkd = form{class | notNFKD, notNFKD, compatible, edges{edge - 0xC2*ones, edge - 0xC2*ones, edge - 0xC2*ones, edge - 0xE4*ones, edge - 0xEA*ones}}
)

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
	// A window is the bytes that one mask covers. The character at its last byte may have three more.
	window = 64
	margin = utf8.UTFMax - 1
)

// apply rewrites only the stretches between stable characters that it cannot pass at a glance.
func (f *form) apply(dst, src []byte) ([]byte, bool) {
	var padded [window + margin]byte
	copied, settled := 0, 0 // dst has the result up to copied; from there to settled, src stays
	for base := 0; base < len(src); base += window {
		base += asciiWindows(src[base:])
		text := &padded
		if len(src)-base >= len(padded) {
			text = (*[window + margin]byte)(src[base:])
		} else {
			clear(padded[copy(padded[:], src[base:]):])
		}
		for mask := f.unstableIn(text); mask != 0; mask &= mask - 1 {
			at := base + bits.TrailingZeros64(mask)
			if at < settled || f.harmless(src, at) {
				continue
			}
			var start int
			start, settled = f.stretch(src, at)
			var scratch [128]byte
			if result := f.rewrite(scratch[:0], src[start:settled]); !bytes.Equal(result, src[start:settled]) {
				dst = append(append(dst, src[copied:start]...), result...)
				copied = settled
			}
		}
	}
	return finish(dst, src, copied)
}

func word(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }

// asciiWindows returns the length of the whole windows of ASCII that text starts with.
func asciiWindows(text []byte) (n int) {
	for ; len(text)-n >= window; n += window {
		w := (*[window]byte)(text[n:])
		if (word(w[0:])|word(w[8:])|word(w[16:])|word(w[24:])|word(w[32:])|word(w[40:])|word(w[48:])|word(w[56:]))&highs != 0 {
			break
		}
	}
	return n
}

// unstableIn returns a bit for each unstable character that starts in the window.
func (f *form) unstableIn(text *[window + margin]byte) (mask uint64) {
	suspects := f.edges.suspects((*[window]byte)(text[:]))
	unstable := f.unstable
	for ; suspects != 0; suspects &= suspects - 1 {
		i := bits.TrailingZeros64(suspects) & (window - 1)
		// This is propsOf without decoding: the last byte indexes the block that the others choose.
		block, last := uint(text[i]&0x1F), text[i+1]
		if text[i] >= 0xE0 {
			block, last = block<<6|uint(last&63), text[i+2]
			if text[i] >= 0xF0 {
				block, last = min(block&0x1FF<<6|uint(last&63), uint(len(blockOf)-1)), text[i+3]
			}
		}
		onesIfUnstable := uint64(-int64(blocks[blockOf[block]][last&63]&unstable) >> 63)
		mask |= suspects & -suspects & onesIfUnstable
	}
	return mask
}

// harmless reports whether the unstable character at src[at] plainly leaves
// itself and what is before it alone, as most Indic vowel signs and viramas do.
func (f *form) harmless(src []byte, at int) bool {
	const leadMask, leadOfThree = 0xF0, 0xE0
	var this, before props
	// Indic letters take three bytes, so two such characters in a row skip the general decoder.
	if at >= 3 && at+3 <= len(src) && src[at-3]&leadMask == leadOfThree && src[at]&leadMask == leadOfThree {
		this, before = propsOfThree(src[at:]), propsOfThree(src[at-3:])
	} else {
		r, _ := utf8.DecodeRune(src[at:])
		previous, _ := utf8.DecodeLastRune(src[:at])
		this, before = propsOf(r), propsOf(previous)
	}
	changesAlone := this&f.unstable&^(class|joinsPrevious) != 0
	if changesAlone {
		return false
	}
	mayJoin := this&f.unstable&joinsPrevious != 0
	if !mayJoin { // it is a mark, which moves only if it is out of order
		return before&class <= this&class
	}
	isMark := this&class != 0
	if !isMark { // it can join only the character just before it
		return before&joinsNext == 0
	}
	// A mark can also reach past other marks, and into a composed character.
	return before&(joinsNext|class|notNFD) == 0
}

// stretch returns the run of unstable characters around src[at], with the stable one before it.
func (f *form) stretch(src []byte, at int) (start, end int) {
	for start = at; start > 0; {
		r, n := utf8.DecodeLastRune(src[:start])
		start -= n
		if propsOf(r)&f.unstable == 0 {
			break
		}
	}
	for end = at + 1; end < len(src); end++ {
		if utf8.RuneStart(src[end]) {
			if r, _ := utf8.DecodeRune(src[end:]); propsOf(r)&f.unstable == 0 {
				break
			}
		}
	}
	return start, end
}
