//go:build !hf

package hfengine

import "errors"

// Available reports whether this build has the engine.
const Available = false

var errAbsent = errors.New("this build lacks the hf engine: run `make hf` in a tokpipe checkout (it needs cargo and a C compiler)")

// An Engine cannot be had in this build.
type Engine struct{}

// New says how to get the engine.
func New([]byte) (*Engine, error) { return nil, errAbsent }

// Encode is never reached, since New gives no Engine.
func (*Engine) Encode([]uint32, []byte, bool) []uint32 { panic(errAbsent) }

// TryEncode says how to get the engine.
func (*Engine) TryEncode(dst []uint32, _ []byte, _ bool) ([]uint32, error) { return dst, errAbsent }

// Decode is never reached, since New gives no Engine.
func (*Engine) Decode([]byte, []uint32) []byte { panic(errAbsent) }
