# The linter and the peers live in modules of their own, so that users inherit neither.
LINT := go tool -modfile=$(CURDIR)/tools/go.mod golangci-lint
MODULES := . bench e2e tools
# Property tests try the same cases on every run, unless asked for others.
export RAPID_SEED ?= 1

.PHONY: test lint api bench agreement roundtrip chain service soak torture crashes fuzz dist image systemd store-server postgres browser prometheus curl proxies transparent

test: store-server postgres browser prometheus curl proxies systemd
	go test -race ./...
	go test ./internal/sim/scoreboard ./internal/sim/suite ./internal/sim/builtin ./internal/sim/systems ./cmd/seawall/internal/drill ./cmd/seawall/internal/learn ./cmd/seawall/internal/lab ./seawallotel ./internal/adapter/socketio ./internal/adapter/httpsend # with the long simulations, the allocation counts and the raw system calls, which -race leaves out
	go test -C e2e -count=1 ./...
	go test -C tools ./...

store-server:
	@command -v "$${SEAWALL_TEST_SERVER:-redis-server}" >/dev/null || command -v valkey-server >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y redis-server; }

postgres:
	@{ command -v postgres || ls /usr/lib/postgresql/*/bin/postgres; } >/dev/null 2>&1 && PATH=$$PATH:/usr/sbin command -v pgbouncer >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql pgbouncer; }

browser:
	@command -v "$${SEAWALL_TEST_BROWSER:-chromium}" >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends chromium fonts-dejavu-core; }

prometheus:
	@command -v prometheus >/dev/null && command -v promtool >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends prometheus; }

curl:
	@command -v curl >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y curl; }

proxies:
	@PATH=$$PATH:/usr/sbin; command -v nginx >/dev/null && command -v haproxy >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends nginx haproxy; }

systemd:
	@command -v systemd-analyze >/dev/null || \
	{ sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends systemd; }

lint:
	set -e; for module in $(MODULES); do (cd $$module && go build -o /dev/null ./... && go vet ./... && $(LINT) run ./...); done
	go run -C tools ./api

# Adds to api.txt and interface.txt. It drops or changes a line only with UNRELEASED=1, which is for what no release has had.
api:
	go run -C tools ./api -write $(if $(filter 1,$(UNRELEASED)),-unreleased)

bench: store-server
	go run -C bench ./core
	go run -C bench ./grpc
	go run -C bench ./policy
	go run -C bench ./store
	go run -C bench ./traces
	go run -C bench ./sim
	go run -C bench ./drill
	@missing=$$(for tool in wrk nginx haproxy caddy gunicorn; do PATH=$$PATH:/usr/sbin command -v $$tool >/dev/null || echo $$tool; done); \
	if [ -n "$$missing" ]; then sudo=$$([ $$(id -u) = 0 ] || echo sudo); $$sudo apt-get update && $$sudo apt-get install -y $$missing; fi
	go run -C bench ./proxy
	go run -C bench ./defaults faults
	go run -C bench ./defaults -systems 100 cases
	go run -C bench ./defaults peers
	go run -C bench ./defaults sockets
	go run -C bench ./shedding speed
	go run -C bench ./shedding board
	go run -C bench ./shedding -services 3 drift
	go run -C bench ./shedding -services 9 peers
	go run -C bench ./shedding sockets

# Runs random systems in the simulator and on real servers. FIRST is the number of the first.
SYSTEMS := 30
FIRST := 1
agreement:
	go test -count=1 -v -timeout 0 -run '^TestRandomSystems' ./internal/sim/live -systems $(SYSTEMS) -first $(FIRST)

service: store-server
	go test -C e2e -count=1 -v -parallel 16 ./service -full

# Learns random systems from their simulated traces, and programs with every kind of queue.
roundtrip: SYSTEMS := 200
roundtrip: FIRST := 1001
roundtrip:
	go test -count=1 -v -timeout 0 -run 'RoundTrip|Limit' ./cmd/seawall/internal/learn -systems $(SYSTEMS) -first $(FIRST) -recordings 10

# Learns two real chains of services at half their capacity, and compares with them when they are full. It needs a quiet machine.
chain:
	go test -C e2e -count=1 -v -timeout 0 -parallel 2 -run '^TestCapacity' ./chain -full

SOAK_TIME := 10m
soak: store-server
	go test -C e2e -count=1 -v -timeout 0 -run '^TestSoak$$' . -soak $(SOAK_TIME)

# See docs/torture.md. With COMMIT, today's test runs on that commit's source.
SEED := 1
REQUESTS := 100000
ONLY :=
COMMIT :=
torture: store-server
	@set -e; tree=.; \
	if [ -n "$(COMMIT)" ]; then \
		tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; \
		git archive -o "$$tree/source.tar" "$(COMMIT)"; tar -C "$$tree" -xf "$$tree/source.tar"; \
		rm -rf "$$tree/e2e/torture"; cp -R e2e/torture e2e/go.mod e2e/go.sum "$$tree/e2e"; \
		mkdir -p "$$tree/internal/testing"; cp -R internal/testing/redistest "$$tree/internal/testing"; \
		export GOFLAGS="$$(go env GOFLAGS) -mod=mod"; \
	fi; \
	go test -C "$$tree/e2e" -count=1 -v -timeout 0 ./torture -seed $(SEED) -requests $(REQUESTS) -only "$(ONLY)"

# See docs/transparency.md. The first PEERS conversations also go through nginx and haproxy.
CONVERSATIONS := 5000
PEERS := 500
transparent: proxies
	go test -C e2e -count=1 -v -timeout 0 ./transparent -first $(FIRST) -conversations $(CONVERSATIONS) -peers $(PEERS)

# Kills the example order service and its Postgres at random moments. See docs/exactly-once.md.
ORDERS := 10000
crashes: postgres
	go test -count=1 -v -timeout 0 -run WhateverIsKilled ./examples/orders -orders $(ORDERS)

# An input that fails is saved under testdata/fuzz, and is a test from then on.
# The limit is a count, since with a time Go 1.26 now and then fails a test as that runs out.
FUZZ_INPUTS := 50000
fuzz: store-server
	set -e; for package in $$(go list ./...); do \
		for target in $$(grep -hos '^func Fuzz[A-Za-z0-9_]*' "$$(go list -f '{{.Dir}}' $$package)"/*_test.go | cut -c6-); do \
			echo $$target; go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_INPUTS)x -fuzzminimizetime 100x; \
		done; \
	done

# The version is the one that the go command takes from git and stamps into the program.
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist:
	rm -rf dist
	set -e; for target in $(TARGETS); do \
		export CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/}; \
		go build -trimpath -buildvcs=true -ldflags=-s -o dist/new/ ./cmd/seawall; \
		name=seawall_$$(go version -m dist/new/seawall* | awk '$$1 == "mod" {print $$3}' | tr -d '()')_$${GOOS}_$$GOARCH; \
		cp -R README.md docs dist/new; \
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/seawall | sort -u | while read -r module from; do \
			mkdir -p dist/new/licenses/$$module; \
			find "$$from" -maxdepth 2 -type f \( -iname 'licen[sc]e*' -o -iname 'notice*' -o -iname 'copying*' -o -ipath "$$from/licenses/*" \) \
				! -name '*.go' -exec install -m 644 {} dist/new/licenses/$$module \; ; \
		done; \
		mv dist/new dist/$$name; \
		if [ $$GOOS = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -rf dist/$$name; \
	done
	cd dist && sha256sum seawall_* > SHA256SUMS

# Builds an OCI image from the archives for Linux, with no daemon and no base image. See docs/deploy.md.
AUTHORITIES := /etc/ssl/certs/ca-certificates.crt
image: TARGETS := linux/amd64 linux/arm64
image: dist
	go run -C tools ./image -authorities "$(abspath $(AUTHORITIES))" -out "$(CURDIR)/dist/seawall-image.tar" "$(CURDIR)"/dist/seawall_*_linux_*.tar.gz
	cd dist && sha256sum seawall-image.tar >> SHA256SUMS
