SHELL := bash
.SHELLFLAGS := -euo pipefail -c

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
GOBUILD = go build -trimpath -ldflags '-s -w -X tokpipe/internal/filter.version=$(VERSION)'
DEV = scripts/dev/env.sh

.PHONY: build hf test test-hf conformance bench clean

build:
	CGO_ENABLED=0 $(GOBUILD) -o bin/ ./cmd/...

# The same tools with the reference engine, for WordPiece and Unigram. Needs cargo and a C compiler.
hf:
	scripts/dev/build-hf.sh $(GOBUILD) -tags hf -o bin/ ./cmd/...

# Uncached, since many tests run binaries that the cache does not watch.
test:
	go test -count=1 ./...

test-hf:
	scripts/dev/build-hf.sh go test -count=1 -tags hf ./pkg/internal/hfengine ./pkg/tokenizer

conformance: build
	$(DEV) --corpus pytest -q $(ARGS)

bench: build
	$(DEV) --corpus python scripts/bench/run.py $(ARGS)

clean:
	rm -rf bin dist .cache
