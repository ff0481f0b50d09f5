package layout

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"tokpipe/internal/human"
)

// Splits returns the splits that choice names: one, several joined by +, or all.
func (d *Dataset) Splits(c *Config, choice string) (splits []Split, err error) {
	if path.IsAbs(d.opt.DataDir) {
		return nil, fmt.Errorf("--data-dir names a folder inside the dataset, so it cannot be %s; give that as the source", d.opt.DataDir)
	}
	base := c.DataDir
	splits = slices.Clone(c.DataFiles)
	// As in datasets, a folder of the user's takes the place of the card's patterns.
	if d.opt.DataDir != "" || d.opt.Folder != "" {
		base = path.Join(d.opt.Folder, d.opt.DataDir)
		if d.opt.DataFiles == nil {
			splits = nil
		}
	}
	if slices.Contains(strings.Split(base, "/"), "..") {
		return nil, fmt.Errorf("%s leads out of the dataset", base)
	}
	base = path.Join("/", base)[1:]
	if splits == nil {
		splits, err = d.defaultSplits(base, choice)
		if err != nil {
			return nil, err
		}
	}
	splits, err = d.choose(splits, choice)
	if err != nil {
		return nil, err
	}
	// Only the chosen splits are listed, because a listing may cost requests.
	for i, s := range splits {
		if s.files != nil {
			splits[i].Files, err = s.files()
		} else {
			splits[i].Files, err = d.named(base, s.patterns)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(splits, func(s Split) bool { return len(s.Files) == 0 }), nil
}

func (d *Dataset) choose(splits []Split, choice string) (chosen []Split, err error) {
	var names []string
	for _, s := range splits {
		names = append(names, s.Name)
	}
	d.SplitNames = names
	if choice == "all" && !slices.Contains(names, choice) {
		return splits, nil
	}
	for name := range strings.SplitSeq(choice, "+") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 && strings.Contains(name, "[") {
			return nil, fmt.Errorf("%q is a slice; name the split alone, and use --skip and --limit", name)
		} else if i < 0 {
			return nil, fmt.Errorf("there is no split %q; -s takes %s%s", name, human.Some(names, 30), human.Suggest(name, names))
		}
		chosen = append(chosen, splits[i])
	}
	return chosen, nil
}

// named returns the data files that a card's or a user's patterns match.
func (d *Dataset) named(base string, patterns []string) ([]File, error) {
	groups, err := d.find(base, patterns)
	if err != nil {
		return nil, err
	}
	matches := groups.files()
	if len(matches) == 0 {
		return nil, errors.New("no file matches " + human.Some(groups.unmatched(), 5))
	}
	if unmatched := groups.unmatched(); d.opt.DataFiles != nil && unmatched != nil {
		d.opt.Warn("no file matches " + human.Some(unmatched, 5))
	}
	if d.documents {
		d.leaveOutHidden(groups, matches)
	}
	switch {
	case d.opt.DataFiles == nil:
	case d.opt.Format != "":
		return matches, nil
	case d.documents && AreDocuments(pathsOf(matches)):
		return d.asTold(matches), nil
	}
	var files []File
	for _, g := range groups {
		data, err := d.dataOf(g)
		if err != nil {
			return nil, err
		}
		files = append(files, data...)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the name of %s does not show its format; pass --format", matches[0].Path)
	}
	d.leaveOut(without(matches, files), "the name shows no format (see --format)")
	return files, nil
}

// dataOf returns those of one pattern's matches whose names show a format, which must be the same.
func (d *Dataset) dataOf(g group) ([]File, error) {
	data := filter(g.files, func(f File) bool { return kindOf(f.Path) != nil })
	format, err := SharedFormat(g.pattern, pathsOf(data))
	if err != nil {
		k := vote(sortOut(data).data)
		extension := extensionOf(append(ofKind(data, k), data...)[0].Path)
		return nil, fmt.Errorf("%w; choose one, as in --data-files '%s'", err, path.Join(dirOf(g.pattern), "*."+extension+"*"))
	}
	if k := kindFor(format); k.isReadable() {
		setMemberFormat(data, k)
		return data, nil
	}
	if others := without(data, ofKind(data, zipKind)); len(others) > 0 && d.opt.Format == "" {
		return nil, refusal(data, sorted{data: others}, kindOf(others[0].Path))
	}
	return data, nil
}

// worthTelling leaves out what nobody takes for data, such as a LICENSE without an extension.
func worthTelling(files []File) []File {
	return filter(files, func(f File) bool { return kindOf(f.Path) != nil || !isPaperwork(f) })
}

// leaveOut counts files that the user may have expected to be read, and warns of them.
func (d *Dataset) leaveOut(files []File, why string) {
	if !d.documents {
		files = worthTelling(files)
	}
	if len(files) > 0 {
		d.LeftOut += len(files)
		d.opt.Warn(LeftOutWarning(pathsOf(files), why) + "; --data-files chooses others")
	}
}

// LeftOutWarning says which files are not read, and why.
func LeftOutWarning(names []string, why string) string {
	return fmt.Sprintf("%s left out, because %s: %s", human.Plural(int64(len(names)), "file"), why, human.Some(names, 3))
}

const hiddenReason = "no wildcard finds a hidden name or a dataset's own files"

// leaveOutHidden accounts for the documents that patterns would match, if wildcards found every name.
func (d *Dataset) leaveOutHidden(patterns groups, taken []File) {
	var hidden []File
	for _, g := range patterns {
		at := listingFor(g.pattern)
		files, _ := d.list(at.folder, at.deep) // It was listed to find the matches.
		steps := stepsOf(g.pattern)
		hidden = append(hidden, filter(files, func(f File) bool { return matchAny(steps, strings.Split(f.Path, "/")) })...)
	}
	slices.SortFunc(hidden, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	d.leaveOut(without(slices.Compact(hidden), taken), hiddenReason)
}
