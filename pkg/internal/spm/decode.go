package spm

import "bytes"

// Decoding is the settings of a decoder.
type Decoding struct {
	// DropsFirst drops the Mark that the first piece starts with. DropsLeading does so until there is some text.
	DropsFirst, DropsLeading bool
	Denormalizer             *Rules `json:",omitempty"`
}

// Denormalize applies n, which was made of a Decoding's Denormalizer, to dst[start:].
func (n *Normalizer) Denormalize(dst []byte, start int) []byte {
	text := n.Append(nil, dst[start:], nil)
	if n.Escape {
		text = bytes.ReplaceAll(text, []byte(" "), []byte(Mark))
	}
	return append(dst[:start], text...)
}
