package engine

import "fmt"

// A lack is something that the reference does and this engine does not. All are listed here, and in docs/tokenizers.md.
type lack string

const (
	// Names that tokenizers 0.23 does not know either.
	lacksType    lack = "the %s %q"
	lacksSetting lack = "a %s with the %s %q"

	// What no matcher can do in linear time, and a few rare pieces of syntax.
	lacksRegex lack = "the regex %q (%v)"

	// The reference encodes until it meets a text that needs the token, and then fails.
	lacksUnknownToken lack = "a BPE model whose unknown token %q is not in its vocabulary"

	// The reference loses track of its offsets after either step, and then repeats or drops text.
	lacksEmptyStep lack = "a %s of the empty string"
	// The reference decides this by offsets, which we do not keep.
	lacksFirstPrefix lack = `a Metaspace with prepend_scheme "first" after steps that move text`
	// The reference finds the first everywhere, and picks one of the second by the order of a hash map.
	lacksEmptyAdded lack = "the added token %q, which is normalized to nothing"
	lacksAlikeAdded lack = "the added tokens %q and %q, which are normalized alike"
)

// UnsupportedError names a part of a tokenizer that this engine lacks.
type UnsupportedError struct{ Part string }

func (e *UnsupportedError) Error() string { return "the native engine lacks " + e.Part }

func unsupported(what lack, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(string(what), args...)}
}
