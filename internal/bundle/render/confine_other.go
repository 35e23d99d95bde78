//go:build !linux || race

package render

// confine leaves memory to the watchdog: macOS does not enforce a bound on
// address space, and the race detector needs a great deal of it.
func confine(int64) {}
