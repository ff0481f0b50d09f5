package layout

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// keywords are the words that put a file in a split. The first of each is the split's name.
var keywords = [][]string{{"train", "training"}, {"validation", "valid", "dev", "val"}, {"test", "testing", "eval", "evaluation"}}

// keywordTiers look for a keyword in the names of folders, and then in those of
// files. K stands for the keyword, and S for a character that sets it apart.
var keywordTiers = [][]string{{"**/K/**", "**/KS*/**", "**/*SK/**", "**/*SKS*/**"}, {"**/KS*", "**/*SKS*"}}

var shardName = regexp.MustCompile(`^(\w+(?:\.\w+)*)-\d{5}-of-\d{5}.*\.`)

// defaultSplits finds the splits of a config that names no files, as datasets
// does: the first of four rules that matches a data file decides them all.
func (d *Dataset) defaultSplits(base string) (splits splitList, err error) {
	shards, _, err := d.find(base, []string{"data/*"})
	if err != nil {
		return nil, err
	}
	for _, f := range d.dataFiles(shards) {
		if m := shardName.FindStringSubmatch(path.Base(f.Path)); m != nil {
			s := splits.named(m[1])
			s.Files = append(s.Files, f)
		}
	}
	if splits != nil {
		rank := func(s Split) int { return slices.Index([]string{"test", "validation", "train"}, s.Name) }
		slices.SortFunc(splits, func(a, b Split) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a.Name, b.Name)) })
		return splits, nil
	}
	all, _, err := d.find(base, []string{"**"})
	if err != nil {
		return nil, err
	}
	all = d.dataFiles(all)
	for _, tier := range keywordTiers {
		for _, words := range keywords {
			var patterns []string
			for _, word := range words {
				for _, shape := range tier {
					patterns = append(patterns, strings.NewReplacer("K", word, "S", `[\-._ 0-9]`).Replace(shape))
				}
			}
			files, _, err := d.find(base, patterns)
			if err != nil {
				return nil, err
			}
			if files = d.dataFiles(files); len(files) > 0 {
				splits = append(splits, Split{Name: words[0], Files: files})
			}
		}
		if splits != nil {
			d.warnOfRest(all, splits, "no split's name is in the path")
			return splits, nil
		}
	}
	if len(all) == 0 {
		return nil, errors.New("there is no Parquet, JSON, CSV or text file here; name other files with --data-files and --format")
	}
	return []Split{{Name: "train", Files: all}}, nil
}

// named returns the split of that name, which it adds if there is none.
func (splits *splitList) named(name string) *Split {
	i := slices.IndexFunc(*splits, func(s Split) bool { return s.Name == name })
	if i < 0 {
		i, *splits = len(*splits), append(*splits, Split{Name: name})
	}
	return &(*splits)[i]
}

// convertedConfigs reads the Hub's branch of conversions, which has a folder for
// each config and in it one for each split. An incomplete split keeps its "partial-".
func (d *Dataset) convertedConfigs() (configs []Config, err error) {
	files, _, err := d.find("", []string{"*/*/*.parquet"})
	for _, f := range files {
		steps := strings.Split(f.Path, "/")
		if len(configs) == 0 || configs[len(configs)-1].Name != steps[0] {
			configs = append(configs, Config{Name: steps[0]})
		}
		split := configs[len(configs)-1].DataFiles.named(steps[1])
		split.patterns = []string{dirOf(f.Path) + "/*.parquet"}
	}
	return configs, err
}
