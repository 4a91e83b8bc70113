version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: # These amend a verdict, and return it only so that they can be chained.
        - (*github.com/seawall-go/seawall/internal/call/verdict.Verdict).EndedHere
        - (*github.com/seawall-go/seawall/internal/call/verdict.Verdict).Excuse
        - (*github.com/seawall-go/seawall/internal/call/verdict.Verdict).Restrict
        - (*github.com/seawall-go/seawall/internal/call/verdict.Verdict).Unstarted
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: policy code reads time and waits through internal/env
        - pattern: ^context\.(With(Cancel|Deadline|Timeout)(Cause)?|AfterFunc|Context\.Done)$
          msg: policy code derives and waits for contexts through internal/env
        - pattern: ^sync\.(WaitGroup|Cond|NewCond)
          msg: policy code waits through internal/env
    depguard:
      # The layers of docs/architecture.md, from the top down. The rule of a layer binds
      # every folder but those after a "!": the layer itself, and those above it.
      rules:
        tools:
          files: ["!$test", &tools "!${base-path}/{cmd,examples,bench,e2e,tools,admin,sim,seawalltest,internal/{proxy,sim,testing}}/**"]
          deny:
            - {pkg: github.com/seawall-go/seawall/admin, desc: &tool only tools and the command import a tool}
            - {pkg: github.com/seawall-go/seawall/sim, desc: *tool}
            - {pkg: github.com/seawall-go/seawall/seawalltest, desc: *tool}
            - {pkg: github.com/seawall-go/seawall/internal/proxy, desc: *tool}
            - {pkg: github.com/seawall-go/seawall/internal/sim, desc: *tool}
            - {pkg: github.com/seawall-go/seawall/internal/testing, desc: *tool}
            - {pkg: github.com/seawall-go/seawall/internal/env/virtual, desc: *tool}
        config:
          files: ["!$test", *tools, &config "!${base-path}/{policy,internal/config}/**"]
          deny:
            - {pkg: github.com/seawall-go/seawall/policy, desc: &file only tools and the command read files of settings}
            - {pkg: github.com/seawall-go/seawall/internal/config, desc: *file}
        adapters:
          files: ["!$test", *tools, &adapters "!${base-path}/{consumer,seawallgrpc,seawallhttp,seawallotel,seawallpgx,seawallsql,store/*,internal/adapter}/**"]
          deny:
            - {pkg: github.com/seawall-go/seawall/internal/adapter, desc: only adapters and tools import what adapters share}
        public-adapters:
          files: ["!$test", *tools]
          deny:
            - {pkg: github.com/seawall-go/seawall/seawallgrpc, desc: &apart only tools import an adapter; any other program would link what it does not use}
            - {pkg: github.com/seawall-go/seawall/seawallhttp, desc: *apart}
            - {pkg: github.com/seawall-go/seawall/seawallotel, desc: *apart}
            - {pkg: github.com/seawall-go/seawall/seawallpgx, desc: *apart}
            - {pkg: github.com/seawall-go/seawall/seawallsql, desc: *apart}
            - {pkg: github.com/seawall-go/seawall/store/, desc: *apart}
        stacks:
          files: ["!$test", *tools, *config, *adapters]
          deny:
            - {pkg: github.com/seawall-go/seawall/inbound, desc: &stack a stack is imported only by the layers above it}
            - {pkg: github.com/seawall-go/seawall/outbound, desc: *stack}
        patterns:
          files: ["!$test", *tools, *config, *adapters, "!${base-path}/{inbound,outbound}/**"]
          deny:
            - {pkg: github.com/seawall-go/seawall/breaker, desc: &pattern patterns do not import each other; put what they share under internal/call or internal/container}
            - {pkg: github.com/seawall-go/seawall/bulkhead, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/constantwork, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/fallback, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/idempotency, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/ratelimit, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/retry, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/shed, desc: *pattern}
            - {pkg: github.com/seawall-go/seawall/timeout, desc: *pattern}
        containers:
          files: ["!$test", "${base-path}/internal/{check,container}/**"]
          list-mode: strict
          allow: [$gostd, github.com/seawall-go/seawall/internal/env$, github.com/seawall-go/seawall/internal/container]
        typed-fallback:
          files: ["!$test", "${base-path}/outbound/**"]
          deny:
            - {pkg: github.com/seawall-go/seawall/fallback, desc: a fallback wraps a guard's call}
        vocabulary:
          files: ["!$test", "${base-path}/*.go", "${base-path}/store/*.go", "${base-path}/internal/{env,hidden}/**", "!${base-path}/internal/env/virtual/**"]
          list-mode: strict
          allow: [$gostd, github.com/seawall-go/seawall/internal/env$, github.com/seawall-go/seawall/internal/hidden]
        no-protocol:
          files: ["!$test", "${base-path}/{inbound,outbound}/**"]
          deny:
            - {pkg: net/http, desc: &protocol the stacks know no protocol; that is for an adapter}
            - {pkg: net/url, desc: *protocol}
        no-third-party:
          files: ["!$test", *tools, "!${base-path}/{seawallgrpc,seawallotel,seawallpgx,store/*,internal/config/document}/**"]
          list-mode: strict
          allow: [$gostd, github.com/seawall-go/seawall]
        seam:
          files: ["!$test", "${base-path}/{breaker,bulkhead,constantwork,fallback,idempotency,inbound,outbound,ratelimit,retry,shed,timeout,internal/{call,container,storage,env/task,adapter/{balance,judge}}}/**"]
          deny:
            - {pkg: math/rand, desc: policy code draws random numbers through internal/env}
            - {pkg: hash/maphash, desc: policy code draws hash seeds through internal/env}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
        - name: unused-parameter
  exclusions:
    presets: [std-error-handling]
    rules:
      # The seam binds policy code only: the patterns, the stacks and their parts.
      - linters: [forbidigo]
        path-except: ^(breaker|bulkhead|constantwork|fallback|idempotency|inbound|outbound|ratelimit|retry|shed|timeout|internal/(call|container|env/task|storage|adapter/(balance|judge)))/
      - linters: [forbidigo]
        path: _test\.go$
      # A hidden field is reached through a promoted method, which the linter cannot see.
      - linters: [unused]
        text: (type|field) (slot|inDoubt|forAdapters|inside|sections|forGuard|wariness|recorder) is unused|(adapter|guard)API.* is unused
      - linters: [unused]
        text: (gameDay|trial|endTrial) is unused

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
