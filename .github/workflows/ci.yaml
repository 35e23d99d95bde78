name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v[0-9]*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
    # The upgrade test builds earlier releases from history, and skips those that it cannot find.
    - uses: actions/checkout@v4
      with: {persist-credentials: false, fetch-depth: 0}
    - uses: actions/setup-go@v5
      with:
        go-version: 1.26.x
        cache-dependency-path: |
          go.sum
          cluster/go.sum
    - name: Cache Gardener, Crossplane, earlier releases and the other programs
      uses: actions/cache@v4
      with:
        path: ~/.cache/provider-clusters
        key: programs-${{ hashFiles('cluster/garden/**', 'cluster/crossplane/**', 'cluster/local/tools/**', 'cmd/provider/testdata/releases/releases.txt') }}
    - run: bash .ci/run
      env:
        LOAD: ${{ github.event_name == 'pull_request' && 'no' || 'yes' }}

  # Needs the variable PACKAGE_REPOSITORY, such as registry.example.com/acme/provider-clusters,
  # and the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD.
  publish:
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      VERSION: ${{ github.ref_name }}
      REPOSITORY: ${{ vars.PACKAGE_REPOSITORY }}
      GOFLAGS: -trimpath
    steps:
    - name: Find the registry
      id: registry
      run: |
        : "${REPOSITORY:?set the variable PACKAGE_REPOSITORY}"
        echo "host=${REPOSITORY%%/*}" >> "$GITHUB_OUTPUT"
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    # A release is built without the caches that other runs have written.
    - uses: actions/setup-go@v5
      with: {go-version: 1.26.x, cache: false}
    - run: make package ARCH=amd64
    - run: make package ARCH=arm64
    - name: Log in
      env:
        HOST: ${{ steps.registry.outputs.host }}
        USERNAME: ${{ secrets.REGISTRY_USERNAME }}
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: printenv PASSWORD | docker login "$HOST" --username "$USERNAME" --password-stdin
    - run: make push
