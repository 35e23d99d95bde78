.PHONY: bench

bench: ## Measure the provider beside kubectl and a bare apply; ARGS=-only=bundle picks a scenario
	@go -C $(LOCAL) build -o $(CURDIR)/.cache/bin/bench ./cmd/bench
	@.cache/bin/bench $(ARGS)
