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
      rules:
        seam:
          files: ["!$test", "**/breaker/*", "**/bulkhead/*", "**/constantwork/*", "**/fallback/*", "**/idempotency/*", "**/inbound/*", "**/outbound/*", "**/ratelimit/*", "**/retry/*", "**/shed/*", "**/timeout/*"]
          deny:
            - {pkg: math/rand, desc: policy code draws chance through internal/env}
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
        path-except: ^(breaker|bulkhead|constantwork|fallback|idempotency|inbound|outbound|ratelimit|retry|shed|timeout|internal/(deadline|hints|observe|quantile|task|verdict|waitq|window))/
      - linters: [forbidigo]
        path: _test\.go$
      # A Config's hidden slot is reached through a promoted method, which the linter cannot see.
      - linters: [unused]
        text: (type|field) (slot|wire) is unused

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
