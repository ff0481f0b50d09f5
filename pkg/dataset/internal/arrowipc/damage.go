package arrowipc

import (
	"fmt"
	"runtime"

	"tokpipe/internal/store"
)

// damage says what is wrong with a file's bytes.
type damage string

func (d damage) Error() string {
	return fmt.Sprintf("the Arrow data is damaged (%s); copy or write it again", string(d))
}

var errCutOff = store.CutOff("the Arrow data ends without its end marker: it is cut off, or its writer was not closed; copy or write it again")

// need panics with damage unless ok. Every offset and index in a file can be wrong, so the code
// that follows them leans on Go's own bounds checks, and on guard.
func need(ok bool, otherwise damage) {
	if !ok {
		panic(otherwise)
	}
}

// guard is deferred by whatever follows a file's offsets. It turns a panic into *err.
func guard(err *error) {
	switch cause := recover().(type) {
	case nil:
	case damage:
		*err = cause
	case runtime.Error:
		*err = damage("an offset points outside its buffer")
	default:
		*err = damage(fmt.Sprint(cause))
	}
}
