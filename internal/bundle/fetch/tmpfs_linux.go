package fetch

import "syscall"

const tmpfsMagic = 0x01021994

func isInMemory(dir string) bool {
	var stat syscall.Statfs_t
	return syscall.Statfs(dir, &stat) == nil && stat.Type == tmpfsMagic
}
