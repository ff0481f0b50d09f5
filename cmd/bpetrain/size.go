package main

import (
	"errors"
	"math"
	"strings"

	"tokpipe/internal/human"
)

// vocabSize is a count, which after a plus is on top of the base's.
type vocabSize struct {
	text  string
	count int64
	more  bool
}

var size = vocabSize{text: "32768", count: 32768}

func (v *vocabSize) String() string { return v.text }

func (v *vocabSize) Set(text string) (err error) {
	var number string
	v.text = text
	number, v.more = strings.CutPrefix(text, "+")
	if v.count, err = human.ParseCount(number); err != nil {
		return errors.New("not a count such as 48k, or +8k for more than --base has")
	}
	v.count = min(v.count, math.MaxInt32/2) // That is still refused as too large, and adding to it cannot overflow.
	return nil
}
