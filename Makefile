MODULE  := github.com/cudaenv/cudaenv
VERSION ?= $(or $(shell git describe --tags --always --dirty 2>/dev/null),devel)
LDFLAGS := -s -w -X $(MODULE)/internal/cli.release=$(VERSION)
TARGETS := linux/amd64 linux/arm64 windows/amd64 darwin/arm64

# Every target compiles in the same way, so that the tests, the linters and the release share Go's build cache.
# No target keeps debug information, and leaving it out saves a seventh of the compiler's time. GOGC saves as much again.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath -gcflags=all=-dwarf=false
test lint: export GOGC := 400

.PHONY: build demo test test-field lint lint-scripts bench dist api

build:
	go build -ldflags '$(LDFLAGS)' -o bin/cuda-env ./cmd/cuda-env

demo: build
	@scripts/demo bin/cuda-env

# A test that needs more than Go skips, and says why: see that with TESTFLAGS=-v.
# The temporary store and kernel cache keep a careless test away from the user's own. `make lint` runs go vet.
test:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	CUDA_ENV_CACHE_DIR=$$scratch/cache CUDA_ENV_HOME=$$scratch/store CUDA_ENV_MIRROR=file:///no-mirror go test -vet=off -timeout 30m $(TESTFLAGS) ./...

# Machines staged from real toolkits. Needs root: see test/field/README.md.
test-field: build
	test/field/setup
	test/field/mirror
	test/field/run bin/cuda-env $(FIELDFLAGS)
	test/field/exports/run bin/cuda-env
	test/field/advice bin/cuda-env
	test/field/host-compiler bin/cuda-env

# Each checkout has its own cache. With -trimpath, all checkouts would share golangci-lint's entries, which hold absolute
# paths. A finding cached by another checkout then escapes the exclusions that look at its source line or its nolint comment.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: lint-scripts
	golangci-lint run ./...
	GOOS=windows golangci-lint run ./...
	@set -e; for target in $(TARGETS); do for tags in '' nodlopen; do \
		echo "go build and go vet: $$target $$tags"; \
		export GOOS=$${target%/*} GOARCH=$${target#*/}; \
		go build -tags "$$tags" ./...; go vet -tags "$$tags" ./...; \
	done; done
	go vet -tags purego ./driver ./compute ./internal/native/...

# SC2016 warns of $ in single quotes, which is how we pass a script to another shell.
lint-scripts:
	ruff check --no-cache --quiet .
	{ git ls-files '*.sh'; git grep -lE '^#!.*[/ ](ba)?sh$$' | grep -v '\.[a-z]*$$'; } | xargs shellcheck --exclude SC2016

bench: build
	bench/startup/run bin/cuda-env
	go run ./bench/install bin/cuda-env "$$(test/field/setup conda >/dev/null && test/field/mirror --compress-all)"
	go test -run '^$$' -bench . ./internal/discover ./provide

dist:
	scripts/dist '$(VERSION)' '$(LDFLAGS)'

# Records the public API in api/. It refuses a removal or a change that CHANGELOG.md does not name.
api:
	CUDAENV_UPDATE_API=1 go test -count=1 -run "TestPackages|TestReleasedSurface" ./internal/testing/api ./internal/cli
