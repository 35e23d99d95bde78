.PHONY: bench

bench: ## Measure the provider against kubectl and a plain server-side apply; ARGS=-only=bundle picks a scenario
	@go -C $(CLUSTER) build -o $(CURDIR)/.cache/bin/bench ./test/bench
	@.cache/bin/bench $(ARGS)
