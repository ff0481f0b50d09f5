package jsonl_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"tokpipe/pkg/jsonl"
)

// This reads only the first batch of an io.Reader, and so has to close the Reader itself.
func ExampleReader_Close() {
	in := strings.NewReader(`{"text":"one"}` + "\n" + `{"text":"two"}` + "\n")
	r, err := jsonl.Open(context.Background(), []string{"-"}, jsonl.ReadOptions{Stdin: in})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	var batch jsonl.Batch
	if err := r.Next(&batch); err != nil {
		fmt.Println(err)
		return
	}
	var scanner jsonl.Scanner
	_, err = scanner.Scan(&batch, func(record *jsonl.Record) error {
		fmt.Printf("%d: %s\n", record.Number, record.Text)
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 1: one
	// 2: two
}
