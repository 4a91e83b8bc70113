# The linter and the peers live in modules of their own, so that users inherit neither.
LINT := go tool -modfile=$(CURDIR)/tools/go.mod golangci-lint
MODULES := . bench

.PHONY: test lint bench

test:
	go test -race ./...

lint:
	set -e; for module in $(MODULES); do (cd $$module && go build ./... && go vet ./... && $(LINT) run ./...); done

bench:
	go run -C bench ./core
