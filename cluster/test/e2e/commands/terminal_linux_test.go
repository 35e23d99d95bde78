package commands

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// onTerminal returns what a diff prints to a new pseudo-terminal.
func (f *fixture) onTerminal(files string, env ...string) string {
	f.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	framework.Check(f.t, err)
	defer screen.Close()
	var locked, number uint32
	for request, argument := range map[uintptr]*uint32{syscall.TIOCSPTLCK: &locked, syscall.TIOCGPTN: &number} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, screen.Fd(), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
			f.t.Fatal(errno)
		}
	}
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	framework.Check(f.t, err)
	cmd := f.command("diff", "-", "-n", f.Namespace)
	cmd.Env, cmd.Stdin, cmd.Stdout = append(cmd.Env, env...), strings.NewReader(files), terminal
	framework.Check(f.t, cmd.Start())
	framework.Check(f.t, terminal.Close())
	// The read ends with an error when the command exits, which it does with 1.
	shown, _ := io.ReadAll(screen)
	_ = cmd.Wait()
	return string(shown)
}

func TestColourOnATerminal(t *testing.T) {
	f := newFixture(t)
	files := f.bundle("app", inline(configMap("a", "")))
	framework.Check(t, framework.Contains(f.onTerminal(files), "\x1b[32m+kind: ConfigMap\x1b[0m"))
	if shown := f.onTerminal(files, "NO_COLOR=1"); strings.Contains(shown, "\x1b") || !strings.Contains(shown, "+kind: ConfigMap") {
		t.Errorf("With NO_COLOR: %q", shown)
	}
}
