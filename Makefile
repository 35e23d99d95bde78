# Needs only Go and make. Other programs are installed on first use, in the user's cache folder.

# The module of the local stack, the packager and the end-to-end tests.
CLUSTER := cluster
TOOL := go -C $(CLUSTER) run ./local/cmd/tool

# The packaged provider is static. Everything else is built the same way, so that the
# dependencies are compiled only twice: once like this, and once for the race detector.
export CGO_ENABLED ?= 0

# The race detector needs a C compiler.
RACE ?= $(if $(shell command -v $$(go env CC)),-race)
E2E ?= ./test/e2e/...
# The load tests take minutes of processor time, so they run only with LOAD=yes.
LOAD ?= no
# In these end-to-end suites the shared provider is built with the race detector. The others use
# the ordinary build. There is one suite per kind, and one for the clouds' tokens. Each reconciles many resources at once, on shared watches and clients.
RACE_SUITES ?= manifestbundle sets kubeconfigmerge externalcluster identities access shoot rke1cluster rke2cluster vcluster

# The longest suites start first, so that none is left to run alone at the end.
LONG_SUITES := manifestbundle faults shoot crossplane sets vcluster rke2cluster rke1cluster identities upgrade firstrun externalcluster

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build run demo dev test test-unit test-e2e test-tools lint vet generate check-generated check-versions tidy reviewable

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Unless an ordinary build has already cached the provider's dependencies, the demo and the provider are compiled
# without optimisation, which shows the first result much sooner. Gardener's build is the one that the tests use.
demo: ## Show the provider at work on local API servers, then clean up; GARDENER=no leaves Gardener out
	$(if $(filter-out yes no,$(GARDENER)),$(error GARDENER must be yes or no, not "$(GARDENER)"))
	@echo "==> Building the demo. With empty caches, progress shows once Go has compiled its runtime."
	@stale=$$(GOPROXY=off go list -f '{{.Stale}}' github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed 2>/dev/null); \
	[ "$$stale" = false ] || export QUICK_GCFLAGS='all=-N -l -dwarf=false'; \
	go -C $(CLUSTER) run -gcflags="$$QUICK_GCFLAGS" ./local/tools/cmd/gobuild "the demo" local/cmd/demo "$(CURDIR)/.cache/bin/demo" && \
	exec .cache/bin/demo $(STAY) $(if $(filter no,$(GARDENER)),--no-gardener)

dev: STAY := --stay
dev: demo ## The same, but stay up and print a KUBECONFIG

build: ## Build bin/provider
	go build -o bin/provider ./cmd/provider

run: build ## Install the CRDs in the cluster of your KUBECONFIG and run the provider there, with flags from ARGS
	kubectl=$$(command -v kubectl || $(TOOL) kubectl) && "$$kubectl" apply --server-side --filename=package/crds
	bin/provider $(ARGS)

test: test-unit test-e2e ## Run the tests; LOAD=yes adds the load tests

# A package that imports none of these starts no goroutine, so the race detector would only make its tests several times slower.
CONCURRENT := / (sync|context|os\/exec|net\/http|.*\/internal\/parallel)/
unit-packages = $$(go list -f '{{.ImportPath}} {{join .Imports " "}}' ./... | awk '$(1)$(CONCURRENT) { print $$1 }')

# -vet=off saves analysing every dependency again for -race. The vet target runs those checks.
test-unit: ## Run the unit tests, those of concurrent packages with the race detector
	$(if $(RACE),,@echo "The race detector is off. It needs a C compiler.")
	$(if $(RACE),CGO_ENABLED=1) go test $(RACE) -vet=off -timeout=15m $(call unit-packages,)
	go test -vet=off -timeout=15m $(call unit-packages,!)
	cd $(CLUSTER) && go test -vet=off -timeout=15m $$(go list ./... | grep -v /e2e/)

# -count=1 skips Go's test cache, which does not know that these tests depend on the provider's binary.
# The isolation suite measures seconds, so it runs after the others.
test-e2e: test-tools ## Run the end-to-end tests; E2E=./test/e2e/shoot picks a package, ARGS adds flags, RACE= turns the race detector off
	$(if $(filter-out yes no,$(LOAD)),$(error LOAD must be yes or no, not "$(LOAD)"))
	$(if $(RACE),,@echo "The race detector is off. It needs a C compiler.")
	cd $(CLUSTER) && all=$$(go list $(E2E)) && failed=0 && \
	together=$$({ for suite in $(LONG_SUITES); do echo "$$all" | grep /$$suite$$; done; echo "$$all"; } | awk '!seen[$$0]++ && !/\/isolation$$/') && \
	for suites in "$$together" "$$(echo "$$all" | grep /isolation$$)"; do \
		[ -z "$$suites" ] || E2E_RACE='$(if $(RACE),$(RACE_SUITES))' go test $(if $(filter yes,$(LOAD)),,-short) -count=1 -vet=off -timeout=45m $$suites $(ARGS) || failed=1; \
	done; exit $$failed

test-tools:
	@$(TOOL) etcd kube-apiserver kube-controller-manager kubectl helm helm4 kustomize provider garden >/dev/null

# cluster/garden has two small files. It gets only the linters that do not have to analyse all of Gardener.
lint: ## Run golangci-lint on every module; PKGS=./internal/x/... picks packages of the root module
	lint=$$($(TOOL) golangci-lint) && "$$lint" run $(or $(PKGS),./... && \
		(cd $(CLUSTER) && "$$lint" run ./...) && \
		(cd cluster/garden && "$$lint" run --enable-only=errcheck,errorlint,gocritic,ineffassign,misspell,revive ./...))

vet: ## Run go vet on every module
	go vet ./...
	go -C $(CLUSTER) vet ./...
	go -C cluster/garden vet ./...

generate: ## Regenerate the API's methods, the CRDs and docs/api.md
	go generate ./apis

check-generated: ## Fail if generate changes a file
	hack/check-generated.sh

check-versions: ## Fail if the modules disagree on a dependency's version
	hack/check-versions.sh

tidy: ## Tidy every module
	go mod tidy
	go -C $(CLUSTER) mod tidy
	go -C cluster/garden mod tidy

reviewable: generate check-versions vet lint test ## Generate, then run every check

include $(wildcard hack/*.mk)
