package formats

// bin is nanoGPT's: ids and nothing else.
type bin struct{ plain }

func (bin) Rules() Rules { return Rules{Dtypes: Dtypes, Masks: true} }

func (bin) Path(l Layout, split string, n int) string { return stem(l, split, n) + ".bin" }
