//go:build !linux

package memlimit

// UnmapExecutable does nothing outside Linux.
func UnmapExecutable() {}
