package main

import (
	"testing"

	"tokpipe/internal/clitest"
)

func TestScripts(t *testing.T) { clitest.Scripts(t) }

func TestTheOutputIsTheSameAtAnyJAndPartsHoldEachRecordOnce(t *testing.T) {
	clitest.MustShell(t, t.TempDir(), `seq 60000 | sed 's/.*/{"text":"the document & of é"}/' > in.jsonl
		for to in stream jsonl raw; do
			tokenize -q --to $to -j 1 in.jsonl > one
			for j in 2 7; do cat in.jsonl | tokenize -q --to $to -j $j | cmp - <(cat in.jsonl | tokenize -q --to $to -j 1); done
			tokenize -q --to $to -j 7 in.jsonl | cmp - one
		done
		for i in 0 1 2; do tokenize -q --part $i/3 in.jsonl; done | tokenize -q --decode | cut -d'"' -f4 | sort | cmp - <(cut -d'"' -f4 in.jsonl | sort)`)
}
