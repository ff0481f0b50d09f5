package synth_test

import (
	"io"
	"testing"

	"tokpipe/pkg/synth"
)

func BenchmarkGenerate(b *testing.B) {
	for _, kind := range []string{"tools", "reasoning", "memory", "rag", "routing"} {
		b.Run(kind, func(b *testing.B) {
			g, err := synth.Builtin(b.Context(), kind, synth.Inputs{})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			b.ResetTimer()
			stats, err := g.Generate(b.Context(), io.Discard, synth.Options{Count: int64(b.N)})
			if err != nil {
				b.Fatal(err)
			}
			b.SetBytes(stats.Bytes / int64(b.N))
		})
	}
}
