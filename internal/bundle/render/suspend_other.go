//go:build !linux

package render

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }

// privateMemory is unknown here, so a preempted child is killed and never suspended.
func privateMemory(int) (bytes int64, known bool) { return 0, false }
