// Package progress is how every long call of tokpipe says how far it has come.
// The listener travels in the context.
package progress

import "context"

// Report is the state of a run.
type Report struct {
	// Phase names a step of a run that has several. Done starts anew with each.
	Phase string
	// Done of Total, which is 0 if unknown, in Unit: "bytes" or a plural noun.
	Done, Total int64
	Unit        string
	// Note is for people, and follows the figures.
	Note string
}

type listenerKey struct{}

// With returns a context whose reports go to listen, and on to any listener of
// ctx. listen must be quick, and may be called from several goroutines at once.
func With(ctx context.Context, listen func(Report)) context.Context {
	return context.WithValue(ctx, listenerKey{}, func(r Report) {
		listen(r)
		Send(ctx, r)
	})
}

// Send hands r to the listeners of ctx.
func Send(ctx context.Context, r Report) {
	if listen, ok := ctx.Value(listenerKey{}).(func(Report)); ok {
		listen(r)
	}
}
