package trainers

import (
	"fmt"

	"tokpipe/pkg/tokstream"
)

// withBOS is h for documents that start with id.
func withBOS(h tokstream.Header, id int64) tokstream.Header {
	h.BOS = id
	h.AddedBOS = true
	return h
}

// withEOS is h for documents that end with id. It is h if the id is None.
func withEOS(h tokstream.Header, id int64) tokstream.Header {
	if id != tokstream.None {
		h.EOS = id
		h.AddedEOS = true
	}
	return h
}

// firstID is the delimiter that a DelimiterFirst format stores in front of each document, or None.
func firstID(h tokstream.Header) int64 {
	switch {
	case h.AddedBOS:
		return h.BOS
	case h.AddedEOS:
		return h.EOS
	}
	return tokstream.None
}

// delimitFirst is the Delimit of a trainer that takes any delimiter in front.
func delimitFirst(h tokstream.Header) (tokstream.Header, string) {
	if firstID(h) != tokstream.None {
		return h, ""
	}
	return withEOS(h, h.EOS), "this trainer expects a delimiter in front of each document, and none is known to be there"
}

func describeID(id int64) string {
	if id == tokstream.None {
		return "no delimiter"
	}
	return fmt.Sprint(id)
}
