version: "2"

run:
  allow-parallel-runners: true
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/providerclusters/provider-clusters]

linters:
  default: none
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - exhaustive
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - gosec
    - govet
    - ineffassign
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
    - wastedassign

  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: github.com/stretchr/testify, desc: use tables and cmp.Diff}
            - {pkg: github.com/onsi, desc: use tables and cmp.Diff}
        product:
          files: ["!**/cluster/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/cluster, desc: the local stack and its stand-ins are never shipped}
        below-the-api:
          files:
            - "**/internal/**"
            - "!**/internal/controller/**"
            - "!**/internal/condition/**"
            - "!**/internal/connectionsecret/**"
            - "!**/internal/credentials/**"
            - "!**/internal/inputs/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/apis, desc: take plain values from the caller}
            - {pkg: github.com/crossplane, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/connectionsecret, desc: imports run from controllers downwards}
            - {pkg: github.com/providerclusters/provider-clusters/internal/credentials, desc: imports run from controllers downwards}
            - {pkg: github.com/providerclusters/provider-clusters/internal/inputs, desc: imports run from controllers downwards}
        below-the-controllers:
          files: ["**/internal/**", "!**/internal/controller/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/controller, desc: imports run from controllers downwards}
        kinds:
          files: ["**/internal/controller/*/**"]
          list-mode: lax
          allow: [github.com/providerclusters/provider-clusters/internal/reconciler]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/controller, desc: no kind imports another}
        clients:
          files: ["**/internal/clients/**", "!$test"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/clients, desc: no client imports another}
        pure:
          files:
            - "**/internal/argocd/**"
            - "**/internal/bundle/inventory/**"
            - "**/internal/kubeconfig/**"
            - "**/internal/ownership/**"
            - "**/internal/redact/**"
            - "**/internal/bundle/render/**"
            - "**/internal/connectionsecret/renewal/**"
            - "**/internal/rancher/rke1plan/**"
            - "**/internal/encoding/textenc/**"
            - "**/internal/values/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle/apply, desc: this package talks to no server}
            - {pkg: github.com/providerclusters/provider-clusters/internal/clients, desc: this package talks to no server}
            - {pkg: github.com/providerclusters/provider-clusters/internal/remote, desc: this package talks to no server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this package talks to no server}
    exhaustive:
      default-signifies-exhaustive: true
    funlen:
      lines: 60
      statements: 45
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G101 # It takes the names of keys and reasons for credentials.
        - G104 # errcheck covers it.
    nolintlint:
      allow-unused: true # Whether a directive is used depends on which linters run.
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - {name: file-length-limit, arguments: [{max: 400, skipComments: true, skipBlankLines: true}]}

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Tables are long.
      - path: _test\.go$
        linters: [funlen, gocognit]
      # Tests and the local stack run programs and read files that they name themselves.
      - path: (_test\.go$|(^|/)cluster/(local|garden|images|test)/)
        linters: [gosec]
