package engine

import (
	"bytes"
	"unicode/utf8"

	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/ucd"
)

// A mover follows places through a step that has made out of src. The places are in order. Each goes
// before the first character of out that the reference traces back to that place, or to a later one.
type mover func(src, out []byte, places []int)

// movePastPrefix counts a prefix as part of the first character.
func movePastPrefix(src, out []byte, places []int) {
	for i := range places {
		if places[i] > 0 {
			places[i] += len(out) - len(src)
		}
	}
}

func stripMover(left bool) mover {
	return func(src, out []byte, places []int) {
		stripped := 0
		if left {
			stripped = len(src) - len(bytes.TrimLeftFunc(src, ucd.Space.Has))
		}
		for i := range places {
			places[i] = min(max(places[i]-stripped, 0), len(out))
		}
	}
}

func charMover(step norm.Step) mover {
	return func(src, _ []byte, places []int) {
		var scratch []byte
		var done, size int
		for i, place := range places {
			part, changed := step(scratch[:0], src[done:place])
			scratch = part
			if !changed {
				part = src[done:place]
			}
			size += len(part)
			places[i] = size
			done = place
		}
	}
}

// replaceMover counts what is put in as part of the match's last character.
func replaceMover(find finder, content string) mover {
	var matches []int
	return func(src, _ []byte, places []int) {
		matches = find(matches[:0], src)
		rest, growth := matches, 0
		for i, place := range places {
			for ; len(rest) > 0 && rest[1] <= place; rest = rest[2:] {
				growth += len(content) - (rest[1] - rest[0])
			}
			if len(rest) > 0 {
				place = min(place, rest[0])
			}
			places[i] = place + growth
		}
	}
}

// moveToStandIns follows AppendStandIns.
func moveToStandIns(src, _ []byte, places []int) {
	var done, size int
	for i, place := range places {
		for ; done < place; done++ {
			size += utf8.RuneLen(standIns[src[done]])
		}
		places[i] = size
	}
}
