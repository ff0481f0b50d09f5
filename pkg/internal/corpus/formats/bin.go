package formats

import (
	"fmt"

	"tokpipe/pkg/tokstream"
)

// bin is nanoGPT's: ids and nothing else.
type bin struct{ plain }

func (bin) Rules() Rules { return Rules{Dtypes: Dtypes} }

func (bin) Settle(l *Layout, h tokstream.Header, warn func(string)) error {
	if l.Dtype != "" {
		return nil
	}
	if l.Dtype = narrowest(h); l.Dtype != Uint16 {
		warn(fmt.Sprintf("ids up to %d are written as uint32, and nanoGPT reads uint16: change the dtype in its np.memmap calls (--dtype uint32 silences this)", h.MaxID))
	}
	return nil
}

func (bin) Path(l Layout, split string, n int) string { return stem(l, split, n) + ".bin" }

func (f bin) Loads(l Layout, split, file string) bool { return matches(f.Path(l, split, Any), file) }
