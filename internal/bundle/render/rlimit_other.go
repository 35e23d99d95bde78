//go:build !linux || race

package render

// setKernelLimits does nothing here, so only the watchdog limits memory. macOS does not enforce
// a limit on address space, and the race detector needs a great deal of it.
func setKernelLimits(int64) {}
