# The linter and the peers live in modules of their own, so that users inherit neither.
LINT := go tool -modfile=$(CURDIR)/tools/go.mod golangci-lint
MODULES := . bench e2e
# Property tests try the same cases on every run, unless asked for others.
export RAPID_SEED ?= 1

.PHONY: test lint bench store-server browser

test: store-server browser
	go test -race ./...
	go test ./internal/sim/suite ./internal/sim/builtin ./internal/drill # with the long simulations, which -race leaves out
	go test -C e2e -count=1 ./...

store-server:
	@command -v "$${SEAWALL_TEST_SERVER:-redis-server}" >/dev/null || command -v valkey-server >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y redis-server; }

browser:
	@command -v "$${SEAWALL_TEST_BROWSER:-chromium}" >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends chromium fonts-dejavu-core; }

lint:
	set -e; for module in $(MODULES); do (cd $$module && go build ./... && go vet ./... && $(LINT) run ./...); done

bench: store-server
	go run -C bench ./core
	go run -C bench ./policy
	go run -C bench ./store
	go run -C bench ./sim
	go run -C bench ./drill
	@missing=$$(for tool in wrk nginx caddy gunicorn; do PATH=$$PATH:/usr/sbin command -v $$tool >/dev/null || echo $$tool; done); \
	if [ -n "$$missing" ]; then sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y $$missing; fi
	go run -C bench ./proxy
	go run -C bench ./shedding speed
	go run -C bench ./shedding board
	go run -C bench ./shedding -services 3 drift
	go run -C bench ./shedding -services 9 peers
	go run -C bench ./shedding sockets
