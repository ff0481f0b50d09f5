package build

import (
	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/ids"
)

// choose hashes the ids in the narrowest width that holds them, so that the
// choice depends on nothing but the document and the seed.
func (b *Builder) choose(p []byte) int {
	s := &b.Manifest.Settings
	if s.ValFraction == 0 {
		return 0
	}
	if ids.FirstAbove(p, b.width, formats.Uint16.Max()) < 0 {
		p = b.converter.Convert(p, b.width, 2)
	}
	if float64(xxh3.HashSeed(p, uint64(s.Seed))>>11) < s.ValFraction*(1<<53) {
		return manifest.ValSplit
	}
	return 0
}

// holdOut reports whether these ids are new to validation. A second copy would
// weigh twice in the loss there, and in training it would leak. Under another mask they are no copy.
func (b *Builder) holdOut(p, loss []byte) bool {
	key := xxh3.Hash128(p)
	if loss != nil {
		key.Lo ^= xxh3.Hash(loss)
	}
	before := len(b.heldOut)
	b.heldOut[key] = struct{}{}
	return len(b.heldOut) > before
}
