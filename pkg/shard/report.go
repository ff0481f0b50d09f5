package shard

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
)

const (
	barWidth    = 30
	maxSources  = 40 // more are in the JSON
	maxWarnings = 20
)

// String is the report, with its charts.
func (info *Info) String() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	info.writeFacts(w)
	if info.Docs > 0 {
		info.writeShares(w, "source", info.Sources)
		if len(info.Groups) > 0 {
			info.writeShares(w, "group", info.Groups)
		}
		info.writeLengths(w)
	}
	_ = w.Flush()
	if len(info.Warnings) > 0 {
		out.WriteString("\n")
	}
	for _, warning := range someWarnings(info.Warnings) {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	for _, paste := range info.Paste {
		fmt.Fprintf(&out, "\n%s\n\n%s", paste.Where, paste.Text)
	}
	return out.String()
}

func (info *Info) writeFacts(w io.Writer) {
	if info.Format == streamFormat {
		fmt.Fprintf(w, "format\ttoken stream, %s, %s\n", info.Dtype, human.Size(info.Bytes))
	} else {
		fmt.Fprintf(w, "format\t%s, %s, %s, %s\n", info.Format, info.Dtype, human.Plural(int64(info.Shards), "shard"), human.Size(info.Bytes))
	}
	if info.Trainer != "" {
		fmt.Fprintf(w, "trainer\t%s\n", info.Trainer)
	}
	if info.Part != nil {
		fmt.Fprintf(w, "part\t%v\n", info.Part)
	}
	fmt.Fprintf(w, "tokenizer\t%s\n", printable(cmp.Or(info.Tokenizer.Tokenizer, "not named")))
	fmt.Fprintf(w, "total\t%s, %s\n", human.Plural(info.Tokens, "token"), human.Plural(info.Docs, "document"))
	if info.Masked {
		fmt.Fprintf(w, "trained\t%s (%.1f%%)\n", human.Plural(info.Trained, "token"), percent(info.Trained, info.Tokens-info.Padding))
	}
	for _, name := range manifest.Splits {
		split := info.Splits[name]
		if len(info.Splits) > 1 {
			fmt.Fprintf(w, "%s\t%s, %s\n", name, human.Plural(split.Tokens, "token"), human.Plural(split.Docs, "document"))
		}
	}
	if info.SeqLen > 0 {
		fmt.Fprintf(w, "rows\tfor sequences of %s; %.2f%% padding, %s dropped\n",
			human.Exact(info.SeqLen), percent(info.Padding, info.Tokens), human.Plural(info.Dropped, "token"))
	}
	if info.Rows > 0 {
		fmt.Fprintf(w, "table\t%s of %.1f tokens on average\n", human.Plural(info.Rows, "row"), float64(info.Tokens)/float64(info.Rows))
	}
	if notes := removalNotes(info.Removed); notes != nil {
		fmt.Fprintf(w, "removed\t%s\n", strings.Join(notes, ", "))
	}
	v := info.Vocabulary
	fmt.Fprintf(w, "vocabulary\t%s of %s ids occur (%.1f%%)\n", human.Exact(int64(v.Used)), human.Exact(int64(v.Size)), 100*v.Coverage)
	if info.TokensPerSecond > 0 {
		hours := fmt.Sprintf("%.1f", info.HoursPerEpoch)
		if info.HoursPerEpoch < 1 {
			hours = fmt.Sprintf("%.2g", info.HoursPerEpoch)
		}
		fmt.Fprintf(w, "one epoch\t%s hours at %s tokens a second\n", hours, strconv.FormatFloat(info.TokensPerSecond, 'f', -1, 64))
	}
}

func (info *Info) writeShares(w io.Writer, heading string, sources map[string]Source) {
	names := slices.SortedFunc(maps.Keys(sources), func(a, b string) int {
		return cmp.Or(cmp.Compare(sources[b].Tokens, sources[a].Tokens), cmp.Compare(a, b))
	})
	hasVal := info.Splits[formats.Val].Docs > 0
	fmt.Fprintf(w, "\n%s\tdocuments\ttokens\t", heading)
	if hasVal {
		fmt.Fprint(w, "val documents\tval tokens\t")
	}
	if info.Masked {
		fmt.Fprint(w, "trained tokens\tof its own\tof all trained\t")
	}
	fmt.Fprintln(w, "share")
	for _, name := range names[:min(len(names), maxSources)] {
		s := sources[name]
		fmt.Fprintf(w, "%s\t%s\t%s\t", printable(name), human.Exact(s.Docs), human.Exact(s.Tokens))
		if hasVal {
			fmt.Fprintf(w, "%s\t%s\t", human.Exact(s.Val.Docs), human.Exact(s.Val.Tokens))
		}
		if info.Masked {
			fmt.Fprintf(w, "%s\t%.1f%%\t%.1f%%\t", human.Exact(s.Trained), 100*s.TrainedFraction, 100*s.TrainedShare)
		}
		fmt.Fprintln(w, bar(s.Share))
	}
	if len(names) > maxSources {
		fmt.Fprintf(w, "and %d more, which --json lists\n", len(names)-maxSources)
	}
}

func (info *Info) writeLengths(w io.Writer) {
	l := info.Lengths
	fmt.Fprint(w, "\nlength\tdocuments\tshare\n")
	for _, b := range l.Histogram {
		fmt.Fprintf(w, "%s-%s\t%s\t%s\n", human.Exact(b.Min), human.Exact(b.Max), human.Exact(b.Docs), bar(float64(b.Docs)/float64(info.Docs)))
	}
	fmt.Fprintf(w, "shortest %s, median %s, mean %.1f, longest %s\n", human.Exact(l.Min), human.Exact(l.Median), l.Mean, human.Exact(l.Max))
}

func bar(share float64) string {
	length := min(max(int(math.Ceil(share*barWidth)), 0), barWidth)
	return strings.TrimRight(fmt.Sprintf("%5.1f%% %s", 100*share, strings.Repeat("#", length)), " ")
}

// someWarnings keeps a job of a thousand parts from filling the screen.
func someWarnings(warnings []string) (shown []string) {
	for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
		shown = append(shown, printable(warning))
	}
	if len(warnings) > maxWarnings {
		shown = append(shown, fmt.Sprintf("and %d more, which packbin info --json lists", len(warnings)-maxWarnings))
	}
	return shown
}

// listSources names sources in a message.
func listSources(names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = printable(name)
	}
	return human.Some(shown, maxSources)
}

// printable keeps a name from breaking the table or steering the terminal.
func printable(name string) string {
	if human.Printable(name) != name {
		return strconv.Quote(name)
	}
	return name
}
