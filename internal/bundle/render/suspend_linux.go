package render

import "syscall"

// childAttributes has the kernel kill a child whose parent dies, which a suspended child cannot notice by itself.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
