.PHONY: bench

bench: ## Measure the provider beside kubectl and a bare apply; ARGS=-only=bundle picks a scenario
	@go -C $(CLUSTER) build -o $(CURDIR)/.cache/bin/bench ./test/bench
	@.cache/bin/bench $(ARGS)
