version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        service-knows-no-transport-or-lock-back-end:
          files: ["**/service/**", "!$test"]
          deny:
            - pkg: github.com/99designs/gqlgen
            - pkg: github.com/redis/go-redis
            - pkg: go.etcd.io
        locker-stands-alone:
          files: ["**/locker/**"]
          deny:
            - pkg: entgo.io
            - pkg: github.com/99designs/gqlgen
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # flags every narrowing conversion, checked or not
        - G404 # math/rand is for jitter and sampling; secrets come from crypto/rand
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - common-false-positives
      - std-error-handling
    rules:
      # Tests and benchmarks hold made-up secrets and listen on loopback.
      - path: (_test\.go$|^bench/|^internal/testenv/)
        linters: [gosec]

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
