package progress_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"sync"

	"tokpipe/pkg/progress"
	"tokpipe/pkg/synth"
)

func ExampleWith() {
	var mu sync.Mutex
	var latest progress.Report
	ctx := progress.With(context.Background(), func(r progress.Report) {
		mu.Lock()
		defer mu.Unlock()
		latest = r
	})
	generator, err := synth.Builtin(ctx, "tools", synth.Inputs{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := generator.Generate(ctx, io.Discard, synth.Options{Count: 100}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(latest.Done, "of", latest.Total, latest.Unit)
	// Output: 100 of 100 conversations
}
