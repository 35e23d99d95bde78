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
        # The layers of docs/architecture.md, from the top. A new folder in internal counts as a library.
        product:
          files: ["!**/cluster/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/cluster/, desc: the local stack and its stand-ins are never shipped}
        kinds:
          files: ["**/internal/controller/**"]
          list-mode: lax
          allow:
            - github.com/providerclusters/provider-clusters/internal/controller/bundlespec
            - github.com/providerclusters/provider-clusters/internal/controller/ranchertoken
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/controller/, desc: no kind imports another}
        framework:
          files:
            - "**/internal/condition/**"
            - "**/internal/inputs/**"
            - "**/internal/clusterref/**"
            - "**/internal/credentials/**"
            - "**/internal/connectionsecret/**"
            - "**/internal/reconciler/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/controller, desc: the framework knows no kind}
        below-the-reconciler:
          files: ["**/internal/**", "!**/internal/controller/**", "!**/internal/reconciler/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/reconciler, desc: only the kinds run on the reconciler}
        below-the-api:
          files:
            - "**/internal/**"
            - "!**/internal/controller/**"
            - "!**/internal/condition/**"
            - "!**/internal/inputs/**"
            - "!**/internal/clusterref/**"
            - "!**/internal/credentials/**"
            - "!**/internal/connectionsecret/**"
            - "!**/internal/reconciler/**"
          deny:
            - {pkg: github.com/crossplane, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/apis, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/controller, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/condition, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/inputs, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/clusterref, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/credentials, desc: take plain values from the caller}
            - {pkg: github.com/providerclusters/provider-clusters/internal/connectionsecret, desc: take plain values from the caller}
        bundle:
          files: ["**/internal/bundle/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/gardener, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/rancher, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/vcluster, desc: no backend imports another}
        gardener:
          files: ["**/internal/gardener/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/rancher, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/vcluster, desc: no backend imports another}
        rancher:
          files: ["**/internal/rancher/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/gardener, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/vcluster, desc: no backend imports another}
        vcluster:
          files: ["**/internal/vcluster/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/gardener, desc: no backend imports another}
            - {pkg: github.com/providerclusters/provider-clusters/internal/rancher, desc: no backend imports another}
        below-the-backends:
          files:
            - "**/internal/**"
            - "!**/internal/controller/**"
            - "!**/internal/bundle/**"
            - "!**/internal/gardener/**"
            - "!**/internal/rancher/**"
            - "!**/internal/vcluster/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle, desc: only the kinds import a backend}
            - {pkg: github.com/providerclusters/provider-clusters/internal/gardener, desc: only the kinds import a backend}
            - {pkg: github.com/providerclusters/provider-clusters/internal/rancher, desc: only the kinds import a backend}
            - {pkg: github.com/providerclusters/provider-clusters/internal/vcluster, desc: only the kinds import a backend}
        libraries:
          files:
            - "**/internal/**"
            - "!**/internal/controller/**"
            - "!**/internal/condition/**"
            - "!**/internal/inputs/**"
            - "!**/internal/clusterref/**"
            - "!**/internal/credentials/**"
            - "!**/internal/connectionsecret/**"
            - "!**/internal/reconciler/**"
            - "!**/internal/bundle/**"
            - "!**/internal/gardener/**"
            - "!**/internal/rancher/**"
            - "!**/internal/vcluster/**"
            - "!**/internal/remote/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/remote, desc: a library talks to no server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a library talks to no server}
        # These may use the types of their backend's client, but hold no connection.
        planners:
          files:
            - "**/internal/bundle/inventory/**"
            - "**/internal/bundle/render/**"
            - "**/internal/bundle/source/**"
            - "**/internal/connectionsecret/renewal/**"
            - "**/internal/gardener/plan/**"
            - "**/internal/gardener/subnet/**"
            - "**/internal/rancher/rke1plan/**"
            - "**/internal/rancher/rke2plan/**"
            - "**/internal/rollout/**"
            - "**/internal/vcluster/endpoint/**"
            - "**/internal/vcluster/helmrelease/**"
            - "**/internal/vcluster/plan/**"
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/internal/bundle/apply, desc: this package talks to no server}
            - {pkg: github.com/providerclusters/provider-clusters/internal/gardener/client, desc: this package talks to no server}
            - {pkg: github.com/providerclusters/provider-clusters/internal/rancher/access, desc: this package talks to no server}
            - {pkg: github.com/providerclusters/provider-clusters/internal/remote, desc: this package talks to no server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this package talks to no server}
        render-child:
          files: ["**/internal/bundle/render/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: every render child would have to initialize it}
        local-stack:
          files: ["**/cluster/local/**", "**/cluster/images/**", "!**/cluster/local/cmd/demo/**"]
          deny:
            - {pkg: github.com/providerclusters/provider-clusters/cluster/test/, desc: the tests build on the stack and the packager}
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
