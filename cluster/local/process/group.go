// Package process runs the local stack's programs and reads their resource usage.
// The programs end, and their files are removed, when the program that started
// them ends, even if it is killed.
package process

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/pkg/errors"
)

// reaperScript cleans up after the group. The reaper leads the process group and
// blocks on its standard input, which closes when its parent ends for any reason.
// It then sends SIGHUP to the group, removes the folder, and sends SIGKILL, which
// ends every process that ignored SIGHUP and the reaper itself.
const reaperScript = `trap '' HUP; echo; read -r _; kill -s HUP 0; rm -rf "$1" || { sleep 1; rm -rf "$1"; }; kill -s KILL 0`

// A Group is a set of processes and a temporary folder that end together.
type Group struct {
	// Dir is private to the user and is removed with the group.
	Dir string

	reaper      *exec.Cmd
	reaperInput io.Closer
}

// NewGroup returns an empty group.
func NewGroup() (*Group, error) {
	dir, err := os.MkdirTemp("", "provider-clusters-")
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a temporary folder")
	}
	g := &Group{Dir: dir}
	if err := g.startReaper(); err != nil {
		_ = os.Remove(dir)
		return nil, errors.Wrap(err, "cannot start the clean-up process")
	}
	return g, nil
}

func (g *Group) startReaper() error {
	g.reaper = exec.Command("/bin/sh", "-c", reaperScript, "reaper", g.Dir) //nolint:noctx // It must outlive every context.
	g.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if g.reaperInput, err = g.reaper.StdinPipe(); err != nil {
		return err
	}
	reaperOutput, err := g.reaper.StdoutPipe()
	if err != nil {
		return err
	}
	if err := g.reaper.Start(); err != nil {
		return err
	}
	// The script prints a line once its trap is set.
	_, err = reaperOutput.Read(make([]byte, 1))
	return err
}

// Close ends every process of the group and removes its folder.
func (g *Group) Close() {
	_ = g.reaperInput.Close()
	_ = g.reaper.Wait() // The reaper kills itself, so Wait always fails.
}
