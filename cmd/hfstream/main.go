// Command hfstream streams datasets as JSONL.
package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/filter"
	"tokpipe/pkg/dataset"
)

func main() { filter.Main(app) }

var app = &cli.App{
	Name:  "hfstream",
	Usage: "stream datasets as JSONL",
	Flags: slices.Concat([]cli.Flag{filter.PartFlag(), filter.OutputFlag(), filter.JobsFlag()}, filter.ReadFlags(), filter.ReportFlags()),
	Action: filter.Action(func(r *filter.Run) error {
		out, err := r.Output()
		if err != nil {
			return err
		}
		return r.Finish(dataset.Run(r.Ctx, out, r.Files(), r.Jobs(), r.ReadOptions()))
	}),
}
