package layout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Config is one item of a card's configs.
type Config struct {
	Name      string    `yaml:"config_name"`
	DataDir   string    `yaml:"data_dir"`
	DataFiles splitList `yaml:"data_files"`
	Default   bool      `yaml:"default"`

	// The reader's options.
	Sep         string   `yaml:"sep"`
	Delimiter   string   `yaml:"delimiter"`
	Names       []string `yaml:"names"`
	ColumnNames []string `yaml:"column_names"`
	Field       string   `yaml:"field"`
	SampleBy    string   `yaml:"sample_by"`
	Encoding    string   `yaml:"encoding"`

	Rest map[string]any `yaml:",inline"`
}

// Unheeded lists the card's reader options that have no meaning here.
func (c *Config) Unheeded() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Rest)), func(key string) bool {
		return slices.Contains([]string{"description", "version", "features"}, key)
	})
}

// splitList is written in a card as a pattern, a list of them, a list of {split, path}, or a map from split to path.
type splitList []Split

func (splits *splitList) UnmarshalYAML(n *yaml.Node) error {
	add := func(split string, paths *yaml.Node) error {
		patterns := []string{paths.Value}
		if paths.Kind != yaml.ScalarNode {
			if err := paths.Decode(&patterns); err != nil {
				return err
			}
		}
		s := splits.named(split)
		s.patterns = append(s.patterns, patterns...)
		return nil
	}
	if n.Kind == yaml.ScalarNode {
		return add("train", n)
	}
	var errs []error
	for i, item := range n.Content {
		var entry struct {
			Split string    `yaml:"split"`
			Path  yaml.Node `yaml:"path"`
		}
		switch {
		case n.Kind == yaml.MappingNode && i%2 == 1:
			errs = append(errs, add(n.Content[i-1].Value, item))
		case n.Kind == yaml.MappingNode:
		case item.Kind == yaml.ScalarNode:
			errs = append(errs, add("train", item))
		case item.Decode(&entry) != nil || entry.Path.IsZero():
			errs = append(errs, fmt.Errorf("line %d: an item of data_files needs a split and a path", item.Line))
		default:
			errs = append(errs, add(cmp.Or(entry.Split, "train"), &entry.Path))
		}
	}
	return errors.Join(errs...)
}

var frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*(\r?\n.*?\n)---[ \t]*(\r?\n|\z)`)

// parseCard returns the configs of a README, or of a file that is all YAML.
func parseCard(name string, data []byte) ([]Config, error) {
	if strings.HasSuffix(name, ".md") {
		m := frontMatter.FindSubmatch(data)
		if m == nil {
			return nil, nil
		}
		data = m[1]
	}
	// The card is read as a node, because decoding all of it would refuse a repeated key that Python accepts.
	var card yaml.Node
	var configs []Config
	err := yaml.Unmarshal(data, &card)
	if err == nil && len(card.Content) > 0 && card.Content[0].Kind == yaml.MappingNode {
		for pair := range slices.Chunk(card.Content[0].Content, 2) {
			if pair[0].Value == "configs" {
				err = pair[1].Decode(&configs)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the YAML of %s cannot be read (%s); name the files with --data-files", name, strings.Join(strings.Fields(err.Error()), " "))
	}
	for i := range configs {
		configs[i].Name = cmp.Or(configs[i].Name, "default")
	}
	return configs, nil
}
