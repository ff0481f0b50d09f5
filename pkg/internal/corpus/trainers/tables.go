package trainers

import (
	"errors"
	"fmt"

	"tokpipe/pkg/internal/corpus/formats"
)

// The trainers of Parquet take documents from rows and seq_lengths, and look for no delimiter.

type trl struct{ easy }

func (trl) Facts() Facts { return Facts{Name: "trl", Format: "parquet", NotInPath: "::"} }

func (trl) Paste(c *Corpus) (string, []string) {
	files := `"train": ` + literal(c.glob(formats.Train))
	datasets := `train_dataset=data["train"]`
	if len(c.Shards[formats.Val]) > 0 {
		files += `, "validation": ` + literal(c.glob(formats.Val))
		datasets += `, eval_dataset=data["validation"]`
	}
	return "For TRL, put this in a script that has a model or its name. Leave packing off.", []string{
		"from datasets import load_dataset",
		"from trl import SFTConfig, SFTTrainer",
		`data = load_dataset("parquet", data_files={` + files + "})",
		`trainer = SFTTrainer(model, SFTConfig("out", max_length=None), ` + datasets + ")",
	}
}

type axolotl struct{ easy }

func (axolotl) Facts() Facts { return Facts{Name: "axolotl", Format: "parquet", NotInPath: "::"} }

func (axolotl) Check(l formats.Layout) error {
	if l.SeqLen > 0 {
		return errors.New("axolotl would let the documents of a row see each other: leave out --seq-len, and set its sample_packing")
	}
	return nil
}

func (axolotl) Paste(c *Corpus) (string, []string) {
	dataset := func(key, split string) []string {
		return []string{key + ":", "  - path: " + literal(c.Dir), "    ds_type: parquet", "    data_files: [" + literal(c.glob(split)) + "]", "    split: train"}
	}
	lines := dataset("datasets", formats.Train)
	if len(c.Shards[formats.Val]) > 0 {
		lines = append(lines, dataset("test_datasets", formats.Val)...)
	}
	return "For axolotl, put this in its YAML config. It drops documents longer than sequence_len.", append(lines, fmt.Sprint("sequence_len: ", c.Longest))
}
