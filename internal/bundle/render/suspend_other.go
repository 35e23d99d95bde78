//go:build !linux

package render

import "syscall"

// childAttributes has nothing to set. A child's memory is unknown here, so a preempted one is killed and never suspended.
func childAttributes() *syscall.SysProcAttr { return nil }
