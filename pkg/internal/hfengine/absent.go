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

// Encode says how to get the engine.
func (*Engine) Encode(dst []uint32, _ []byte, _ bool) ([]uint32, error) { return dst, errAbsent }

// Decode says how to get the engine.
func (*Engine) Decode(dst []byte, _ []uint32) ([]byte, error) { return dst, errAbsent }
