// Package norm normalizes text exactly as Hugging Face tokenizers does.
package norm

// A Step rewrites src, which must be valid UTF-8. If that changes nothing it
// returns dst and false, and the caller goes on using src. Otherwise it
// appends the result to dst.
type Step func(dst, src []byte) (out []byte, changed bool)

// NFC is the Step for canonical composition.
func NFC(dst, src []byte) ([]byte, bool) { panic("norm: no tables") }

// NFD is the Step for canonical decomposition.
func NFD(dst, src []byte) ([]byte, bool) { panic("norm: no tables") }

// NFKC is the Step for compatibility composition.
func NFKC(dst, src []byte) ([]byte, bool) { panic("norm: no tables") }

// NFKD is the Step for compatibility decomposition.
func NFKD(dst, src []byte) ([]byte, bool) { panic("norm: no tables") }

// Lowercase is the Step that lowers each character on its own.
func Lowercase(dst, src []byte) ([]byte, bool) { panic("norm: no tables") }
