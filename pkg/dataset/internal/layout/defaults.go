package layout

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var keywords = []splitPatterns{
	{"train", []string{"train", "training"}},
	{"validation", []string{"validation", "valid", "dev", "val"}},
	{"test", []string{"test", "testing", "eval", "evaluation"}},
}

// keywordTiers put a keyword, K, in a folder's name and then in a file's. S sets it apart.
var keywordTiers = [][]string{{"**/K/**", "**/KS*/**", "**/*SK/**", "**/*SKS*/**"}, {"**/KS*", "**/*SKS*"}}

var shardName = regexp.MustCompile(`^(\w+(?:\.\w+)*)-\d{5}-of-\d{5}.*\.`)

// defaultSplits finds the splits of a config that names no files, as datasets
// does: the first of four rules that matches a data file decides them all.
func (d *Dataset) defaultSplits(base string) (splits []Split, err error) {
	shards, _, err := d.find(base, []string{"data/*"})
	if err != nil {
		return nil, err
	}
	for _, f := range d.dataFiles(shards) {
		if m := shardName.FindStringSubmatch(path.Base(f.Path)); m != nil {
			splits = addFile(splits, m[1], f)
		}
	}
	if splits != nil {
		rank := func(s Split) int {
			return slices.Index([]string{"test", "validation", "train"}, s.Name)
		}
		slices.SortFunc(splits, func(a, b Split) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a.Name, b.Name)) })
		return splits, nil
	}
	all, _, err := d.find(base, []string{"**"})
	if err != nil {
		return nil, err
	}
	all = d.dataFiles(all)
	for _, tier := range keywordTiers {
		for _, split := range keywords {
			var patterns []string
			for _, word := range split.patterns {
				for _, shape := range tier {
					patterns = append(patterns, strings.NewReplacer("K", word, "S", `[\-._ 0-9]`).Replace(shape))
				}
			}
			files, _, err := d.find(base, patterns)
			if err != nil {
				return nil, err
			}
			if files = d.dataFiles(files); len(files) > 0 {
				splits = append(splits, Split{split.name, files})
			}
		}
		if splits != nil {
			d.warnOfRest(all, splits, "no split's name is in the path")
			return splits, nil
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	return []Split{{"train", all}}, nil
}

func addFile(splits []Split, name string, f File) []Split {
	i := slices.IndexFunc(splits, func(s Split) bool { return s.Name == name })
	if i < 0 {
		i, splits = len(splits), append(splits, Split{Name: name})
	}
	splits[i].Files = append(splits[i].Files, f)
	return splits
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
		c := &configs[len(configs)-1]
		if n := len(c.DataFiles); n == 0 || c.DataFiles[n-1].name != steps[1] {
			c.DataFiles = append(c.DataFiles, splitPatterns{steps[1], []string{dirOf(f.Path) + "/*.parquet"}})
		}
	}
	return configs, err
}
