SHELL := bash -euo pipefail

PREFIX ?= /usr/local
# Empty outside a clone, which leaves the version to internal/tool/version.go.
VERSION := $(shell [ -e .git ] && git describe --tags --always --dirty 2>/dev/null)
GOBUILD = go build -trimpath -ldflags '-s -w -X tokpipe/internal/tool.version=$(VERSION)'
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DEV = scripts/dev/env.sh
APIDIFF = golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f

.PHONY: build hf install dist demo test api test-hf test-slurm conformance lint bench clean

build:
	CGO_ENABLED=0 $(GOBUILD) -o bin/ ./cmd/...

# The same tools with the reference engine, for what the native one refuses. Needs cargo and a C compiler.
hf:
	scripts/dev/build-hf.sh $(GOBUILD) -tags hf -o bin/ ./cmd/...

# make install ENGINE=hf installs the tools of make hf.
install: $(if $(filter hf,$(ENGINE)),hf,build)
	scripts/dev/lay-out.sh bin "$(DESTDIR)$(PREFIX)"

dist: build
	rm -rf dist
	for platform in $(PLATFORMS); do \
	  name=tokpipe-$$(bin/tokenize --version | cut -d' ' -f3)-$$platform; \
	  CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GOBUILD) -o dist/work/bin/ ./cmd/...; \
	  scripts/dev/lay-out.sh dist/work/bin dist/work/$$name; \
	  cp README.md dist/work/$$name; \
	  CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} scripts/dev/notices.sh >dist/work/$$name/THIRD-PARTY-NOTICES.txt; \
	  tar -C dist/work -czf dist/$$name.tar.gz $$name; \
	  rm -rf dist/work; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz >SHA256SUMS

demo: build
	scripts/demo.sh

# Uncached, since many tests run binaries that the cache does not watch. make lint runs vet.
# It compiles as make build does, so that the two share their packages. Only the race detector needs cgo.
test:
	CGO_ENABLED=$(if $(findstring -race,$(GOFLAGS) $(ARGS)),1,0) GOFLAGS="-trimpath $(GOFLAGS)" go test -count=1 -vet=off $(ARGS) ./...

# Fails if the exported API would break a program written against a release. Downloads apidiff.
api:
	GOBIN="$(CURDIR)/.cache/tools" go install $(APIDIFF)
	go test -count=1 ./internal/releasetest -run '^TestAPI' -apidiff "$(CURDIR)/.cache/tools/apidiff"

test-hf:
	scripts/dev/build-hf.sh go test -count=1 -tags hf ./pkg/internal/hfengine ./pkg/tokenizer

# Needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
test-slurm: build
	$(DEV) --corpus pytest -q scripts/conformance/test_make.py -m slurm

conformance: build
	$(DEV) --corpus pytest -q -m 'not slurm' $(ARGS)

# Needs golangci-lint.
lint:
	golangci-lint run
	$(DEV) shellcheck -x -P SCRIPTDIR .ci/run $$(find scripts -name '*.sh')
	$(DEV) ruff check scripts
	$(DEV) ruff format --check scripts
	$(DEV) mypy

bench: build
	$(DEV) --corpus python scripts/bench/run.py $(ARGS)

clean:
	rm -rf bin dist demo .cache
