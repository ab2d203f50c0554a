# Further flags for `go test`, as in: make test TESTFLAGS='-race -run Cancel'
TESTFLAGS ?=
PACKAGES ?= ./...
# The property tests try the same cases each time. 0 picks new ones.
export RAPID_SEED ?= 1

# The linter stays out of go.mod, where its dependencies would move ours.
LINT_VERSION := v2.16.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# What `make release` builds, as in: make release VERSION=v1.2.3 PLATFORMS=linux/arm64
VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build release test servers clients lint linter generate verify bench

build:
	CGO_ENABLED=0 go build -o voucherd .

release:
	deploy/release.sh '$(VERSION)' $(PLATFORMS)

test: servers clients
	go test $(TESTFLAGS) $(PACKAGES)

# Installs whichever of the servers that tests and benchmarks start is missing.
servers:
	@internal/testenv/install.sh
	@echo "Building etcd, unless the go command has it cached."
	@go tool -n go.etcd.io/etcd/server/v3 >/dev/null

# Installs what the tests of the console, GraphiQL and the example need.
clients:
	@internal/testenv/install.sh --clients
	@internal/clienttest/install.sh

lint: linter
	$(LINT) run $(PACKAGES)

linter: $(LINT)

$(LINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

generate:
	go generate ./...

# Compares checksums, not commits, so it works with uncommitted changes too.
CHECKSUMS := git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null

verify:
	go mod tidy -diff
	@before=$$(mktemp) && trap 'rm -f "$$before"' EXIT && \
	{ $(CHECKSUMS) >"$$before"; $(MAKE) --no-print-directory generate; } && \
	{ $(CHECKSUMS) | diff "$$before" - || { echo "These generated files were out of date; commit the new ones."; exit 1; }; }

bench: servers
	go run ./bench/sale
	go run ./bench/locks
	go run ./bench/lookups
	go run ./bench/live
