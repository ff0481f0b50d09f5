package tokenizer_test

import (
	"context"
	"fmt"
	"log"

	"tokpipe/pkg/tokenizer"
)

func Example() {
	// "gpt2", "Qwen/Qwen3-8B" and "o200k_base" are names too.
	t, err := tokenizer.Load(context.Background(), "testdata/llama3.json", tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ids, err := t.Encode(nil, "the café")
	if err != nil {
		log.Fatal(err)
	}
	text, err := t.Decode(nil, ids)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids, string(text))
	// Output: [354 220 430] the café
}

func ExampleTokenizer_EncodeSpecial() {
	t, err := tokenizer.Load(context.Background(), "testdata/llama3.json", tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ids, err := t.EncodeSpecial(nil, "a<|endoftext|>", tokenizer.Specials{Tokens: []string{"<|endoftext|>"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids)
	// Output: [64 316]
}

func ExampleEncoder() {
	t, err := tokenizer.Load(context.Background(), "testdata/llama3.json", tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	e := t.NewEncoder()
	page := []byte("a<|endoftext|>")
	for _, specials := range []tokenizer.Specials{{}, {All: true}} {
		if err := e.Add(page, specials); err != nil {
			log.Fatal(err)
		}
	}
	for _, ids := range e.Flush() {
		fmt.Println(ids)
	}
	// Output:
	// [64 260 68 261 263 83 68 87 83 275]
	// [64 316]
}

func ExampleParse() {
	file := `{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}}`
	t, err := tokenizer.Parse([]byte(file), tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ids, err := t.Encode(nil, "abba")
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range ids {
		fmt.Println(id, t.Piece(id))
	}
	// Output:
	// 2 ab
	// 1 b
	// 0 a
}
