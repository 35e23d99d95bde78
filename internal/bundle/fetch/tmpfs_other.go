//go:build !linux

package fetch

func isInMemory(string) bool { return false }
