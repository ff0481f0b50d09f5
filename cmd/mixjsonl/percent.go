package main

import (
	"fmt"
	"math"
	"strings"

	"tokpipe/internal/tool"
	"tokpipe/pkg/mix"
)

// checkPercentages warns if a weight such as 10% will not be that share, because the weights do not add up to 100%.
func checkPercentages(r *tool.Run, sources []mix.Source) {
	if sources[0].Weight == nil {
		return
	}
	weights := make([]float64, len(sources))
	sum := 0.0
	for i, source := range sources {
		weights[i], _ = source.Weight.Float64()
		sum += weights[i]
	}
	const rounding = 0.011 // Three times 33% is meant as thirds.
	if math.Abs(sum-1) <= rounding {
		return
	}
	for i, arg := range r.Files() {
		if label, _, _ := strings.Cut(arg, "="); strings.HasSuffix(label, "%") {
			r.Warn(fmt.Sprintf("the weights add up to %.6g%%, so %s gets %.3g%% and not %.6g%%; write each weight with %%, and make them add up to 100%%",
				100*sum, sources[i].Name, 100*weights[i]/sum, 100*weights[i]))
			return
		}
	}
}
