// Package process runs the local stack's programs. None of them, and none of
// their files, outlives the program that started them, even if that is killed.
package process

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/pkg/errors"
)

// The janitor leads the process group and waits for the end of its input,
// which comes however its parent ends. SIGHUP stops the others before their
// files are removed; SIGKILL then takes whatever ignored it, and the janitor.
const janitorScript = `trap '' HUP; echo; read -r _; kill -s HUP 0; rm -rf "$1" || { sleep 1; rm -rf "$1"; }; kill -s KILL 0`

// A Group is a set of processes and a temporary folder that end together.
type Group struct {
	// Dir is private to the user and is removed with the group.
	Dir string

	janitor  *exec.Cmd
	lifeline io.Closer
}

// NewGroup returns an empty group.
func NewGroup() (*Group, error) {
	dir, err := os.MkdirTemp("", "provider-clusters-")
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a temporary folder")
	}
	g := &Group{Dir: dir}
	if err := g.startJanitor(); err != nil {
		_ = os.Remove(dir)
		return nil, errors.Wrap(err, "cannot start the clean-up process")
	}
	return g, nil
}

func (g *Group) startJanitor() error {
	g.janitor = exec.Command("/bin/sh", "-c", janitorScript, "janitor", g.Dir) //nolint:noctx // It has to outlive every context.
	g.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if g.lifeline, err = g.janitor.StdinPipe(); err != nil {
		return err
	}
	armed, err := g.janitor.StdoutPipe()
	if err != nil {
		return err
	}
	if err := g.janitor.Start(); err != nil {
		return err
	}
	_, err = armed.Read(make([]byte, 1))
	return err
}

// Close ends every process of the group and removes its folder.
func (g *Group) Close() {
	_ = g.lifeline.Close()
	_ = g.janitor.Wait() // It always ends by its own SIGKILL.
}
