package trainers

import (
	"fmt"

	"tokpipe/pkg/internal/corpus/formats"
)

// ownLoop opens the shards of bin, npy or pt. Every other format has a trainer that loads all its layouts.
func ownLoop(c *Corpus) string {
	module := "numpy"
	open := func(dtype formats.Dtype) string { return fmt.Sprintf(`numpy.memmap(path, "%s", "r")`, dtype) }
	switch c.Format {
	case "npy":
		open = func(formats.Dtype) string { return `numpy.load(path, mmap_mode="r")` }
	case "pt":
		module = "torch"
		open = func(formats.Dtype) string { return "torch.load(path, weights_only=True, mmap=True)" }
	}
	text := "from glob import glob\nimport " + module + "\n"
	list := func(name string, dtype formats.Dtype, glob string) {
		text += fmt.Sprintf("%s = [%s for path in sorted(glob(%s))]\n", name, open(dtype), literal(glob))
	}
	for _, split := range []string{formats.Train, formats.Val} {
		if len(c.Shards[split]) == 0 {
			continue
		}
		list(split, c.Layout.Dtype, c.glob(split))
		if c.Layout.MaskFiles {
			list(split+"_masks", formats.Bool, formats.MaskPath(c.glob(split)))
		}
	}
	return text
}
