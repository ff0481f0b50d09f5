package tokenize_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

func exampleScheme() *tokenize.Scheme {
	file := `{"added_tokens": [{"id": 3, "content": "<eos>", "special": true}],
		"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}}`
	t, err := tokenizer.Parse([]byte(file), tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	scheme, err := tokenize.NewScheme(t, tokenize.Rules{})
	if err != nil {
		log.Fatal(err)
	}
	return scheme
}

// The path "-" stands for any io.Reader, here and in the other tools' packages.
func ExampleRun() {
	opt := tokenize.Options{
		Files: []string{"-"},
		Read:  jsonl.ReadOptions{Stdin: strings.NewReader(`{"text":"abba"}`)},
		To:    "jsonl",
	}
	if _, err := tokenize.Run(context.Background(), os.Stdout, exampleScheme(), opt); err != nil {
		log.Fatal(err)
	}
	// Output: {"text":"abba","ids":[2,1,0,3],"n_tokens":4}
}

func ExampleDocument_AppendIDs() {
	encoder := exampleScheme().NewEncoder()
	for _, text := range []string{"abba", "b"} {
		if err := encoder.Add(&jsonl.Record{Text: []byte(text)}); err != nil {
			log.Fatal(err)
		}
	}
	var ids []uint32
	for _, doc := range encoder.Flush() {
		ids = doc.AppendIDs(ids)
	}
	fmt.Println(ids)
	// Output: [2 1 0 3 1 3]
}
