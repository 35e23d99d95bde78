package main

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"

	"github.com/providerclusters/provider-clusters/internal/memlimit"
)

// limitMemory fits the heap to the container, and logs the limits. Zero stands for none.
func limitMemory(log logging.Logger) {
	limits, err := memlimit.Start()
	if err != nil {
		log.Info("Set GOMEMLIMIT to half of the container's memory limit", "error", err.Error())
	}
	log.Info("Memory limits", "containerMiB", limits.Container>>20, "softLimitMiB", limits.Soft>>20)
}
