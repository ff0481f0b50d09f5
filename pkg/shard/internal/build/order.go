package build

import (
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/shard/internal/rows"
)

// maxWaiting bounds the memory of an orderedIndex.
const maxWaiting = 1 << 16

// orderedIndex writes the index in the order of the input, though each split
// places its documents at its own pace. When one split lags too far, the
// other's documents go ahead of it.
type orderedIndex struct {
	w       *index.Writer
	next    int64
	waiting [2][]rows.Placement
}

func (o *orderedIndex) add(d *rows.Placement) error {
	if d.Number == o.next && len(o.waiting[0])+len(o.waiting[1]) == 0 {
		o.next++
		return o.w.Write(&d.Entry)
	}
	o.waiting[d.Split] = append(o.waiting[d.Split], *d)
	return o.drain(maxWaiting)
}

// drain writes the documents whose turn has come, and more until at most keep wait.
func (o *orderedIndex) drain(keep int) error {
	for {
		first, other := &o.waiting[0], &o.waiting[1]
		if len(*first) == 0 || len(*other) > 0 && (*other)[0].Number < (*first)[0].Number {
			first, other = other, first
		}
		if len(*first) == 0 || (*first)[0].Number > o.next && len(*first)+len(*other) <= keep {
			return nil
		}
		d := &(*first)[0]
		*first, o.next = (*first)[1:], max(o.next, d.Number+1)
		if err := o.w.Write(&d.Entry); err != nil {
			return err
		}
	}
}
