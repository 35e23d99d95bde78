# The long run of the fault suite; see docs/faults.md.

FAULTS ?= 200

.PHONY: soak

soak: SEED ?= $(shell date +%s)
soak: ## Inject FAULTS faults into running reconciles; SEED repeats a run's choices
	go -C $(CLUSTER) test -count=1 -vet=off -timeout=0 -v -run='^TestFaults$$' ./test/e2e/faults -seed=$(SEED) -faults=$(FAULTS)
