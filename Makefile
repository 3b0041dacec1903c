MODULE  := github.com/cudaenv/cudaenv
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(MODULE)/internal/cli.release=$(VERSION)'

.PHONY: build
build:
	$(BUILD) -o bin/cuda-env ./cmd/cuda-env
