# The Crossplane package. docs/install.md lists the variables; cluster/images/cmd/xpkg reads
# them from the environment, so none of them passes through a shell.

package push: export VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)

XPKG = go run -C cluster ./images/cmd/xpkg

.PHONY: package push

package: ## Build the runtime image and the Crossplane package into dist/.
	@$(XPKG) build

push: $(filter package,$(MAKECMDGOALS)) ## Publish the built packages as REPOSITORY:VERSION.
	@$(XPKG) push

test-tools: crossplane-tools

.PHONY: crossplane-tools
crossplane-tools:
	@$(TOOL) crossplane crossplane-core >/dev/null
