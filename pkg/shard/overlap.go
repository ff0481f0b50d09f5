package shard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/docs"
)

const (
	sketchSize = 64
	// leastShared keeps a chance duplicate between two tiny parts from passing for a copy.
	leastShared = 4
	// mostRemembered bounds the memory of thousands of parts. Later ones are still compared with the first.
	mostRemembered = 1 << 20
)

// sketch is the smallest hashes of some documents, ascending and each once. It
// is a sample that depends on neither their order nor their repeats, so two
// sets share about as much of their sketches as of their documents.
type sketch []uint64

func (s *sketch) add(hash uint64) {
	if len(*s) == sketchSize && hash >= (*s)[sketchSize-1] {
		return
	}
	at, found := slices.BinarySearch(*s, hash)
	if !found {
		*s = slices.Insert((*s)[:min(len(*s), sketchSize-1)], at, hash)
	}
}

// overlap finds the sources that several parts took the same documents from, as
// they do if each reads all of a pipe.
type overlap struct {
	current map[string]*sketch // by source
	// holders says which part first had a document in its sketch.
	holders map[sampled]holder
	// shared has, for each source that was found, the first two parts that showed it.
	shared map[string][2]int
}

type sampled struct {
	source string
	hash   uint64
}

type holder struct{ part, sketchSize int }

func newOverlap() *overlap {
	return &overlap{current: map[string]*sketch{}, holders: map[sampled]holder{}, shared: map[string][2]int{}}
}

func (o *overlap) add(d *docs.Doc) {
	source := manifest.SourceName(d.Source)
	s := o.current[source]
	if s == nil {
		s = new(sketch)
		o.current[source] = s
	}
	s.add(xxh3.Hash(d.IDs))
}

// endPart compares the documents since the last call with those of earlier parts.
func (o *overlap) endPart(part int) {
	for _, source := range slices.Sorted(maps.Keys(o.current)) {
		if _, found := o.shared[source]; !found {
			o.compare(part, source, *o.current[source])
		}
	}
	clear(o.current)
}

// compare goes part by part, since a crawl can have a duplicate of most documents somewhere among all the others.
func (o *overlap) compare(part int, source string, s sketch) {
	common := map[holder]int{}
	for _, hash := range s {
		key := sampled{source, hash}
		other, held := o.holders[key]
		if !held {
			if len(o.holders) < mostRemembered {
				o.holders[key] = holder{part, len(s)}
			}
			continue
		}
		common[other]++
		n := common[other]
		isMost := n >= leastShared && 2*n > min(len(s), other.sketchSize)
		isAll := n == max(len(s), other.sketchSize)
		if isMost || isAll {
			o.shared[source] = [2]int{other.part, part}
			return
		}
	}
}

// warning is empty if no source was found. name says what to call a part.
func (o *overlap) warning(name func(part int) string) string {
	sources := slices.Sorted(maps.Keys(o.shared))
	if len(sources) == 0 {
		return ""
	}
	first := o.shared[sources[0]]
	return fmt.Sprintf("parts hold mostly the same documents of %s (first %s and %s), as when each reads all of a pipe or command; "+
		"start it with hfstream under --part, or make it a file source, or build the job with mixjsonl --cache",
		listSources(sources), name(first[0]), name(first[1]))
}
