package render

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/pkg/errors"
)

var errDied = errors.New("cannot render: the process that renders ended early")

// A refusal is a failure that the same input would meet again.
type refusal struct {
	message    string
	overBudget bool
}

func (r *refusal) Error() string { return r.message }

// A process is the parent's handle on a child.
type process struct {
	cmd    *exec.Cmd
	wire   *wire
	stderr trail
	ended  bool
}

// A trail reads a child's standard error. It keeps the last source that was
// named, and the start of what followed.
type trail struct {
	source, rest []byte
	inName       bool
}

func (t *trail) Write(p []byte) (int, error) {
	const limit = 1024
	for _, b := range p {
		switch {
		case b == trailMark[0]:
			if t.inName = !t.inName; t.inName {
				t.source, t.rest = t.source[:0], t.rest[:0]
			}
		case t.inName && len(t.source) < limit:
			t.source = append(t.source, b)
		case !t.inName && len(t.rest) < limit:
			t.rest = append(t.rest, b)
		}
	}
	return len(p), nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // Still the same program after its file is replaced.
	}
	path, err := os.Executable()
	return path, errors.Wrap(err, "cannot find the executable")
}

func startProcess() (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{}
	p.cmd = &exec.Cmd{
		Path: path,
		Args: []string{"provider-clusters-render"},
		// None of the parent's environment is passed on. Without the last setting
		// glibc reserves address space for each thread.
		Env:    []string{childVariable + "=1", "TZ=UTC", "GOMAXPROCS=2", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1"},
		Stderr: &p.stderr,
	}
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, errors.Wrap(err, "cannot open a pipe")
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		_ = stdin.Close()
		return nil, errors.Wrap(err, "cannot open a pipe")
	}
	p.wire = newWire(stdout, stdin)
	return p, errors.Wrap(p.cmd.Start(), "cannot start the process that renders")
}

func (p *process) end() {
	if !p.ended {
		p.ended = true
		_ = p.cmd.Process.Kill() // It may have exited already.
		_ = p.cmd.Wait()         // How it ended is read from ProcessState.
	}
}

func (p *process) render(ctx context.Context, in Input, b budget) (Result, error) {
	stop := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	r, objects, err := p.wire.ask(in, b)
	if !stop() {
		p.end()
		return Result{}, errors.Wrap(context.Cause(ctx), "cannot render")
	}
	if err != nil {
		p.end()
		return Result{}, p.causeOfDeath(b)
	}
	if r.Failure != "" {
		return Result{}, &refusal{message: r.Failure}
	}
	return Result{Objects: objects, Revision: r.Revision, Secrets: r.Secrets}, nil
}

// causeOfDeath never quotes a crash, whose text may hold any value.
func (p *process) causeOfDeath(b budget) error {
	source, crash := p.stderr.source, string(p.stderr.rest)
	switch code := p.cmd.ProcessState.ExitCode(); {
	case code == exitTime:
		return &refusal{overBudget: true, message: fmt.Sprintf(
			"cannot render %s: it takes longer than the time limit of %s of CPU; look for a runaway loop", source, b.CPU)}
	case code == exitMemory, strings.Contains(crash, "out of memory"), strings.Contains(crash, "cannot allocate memory"):
		return &refusal{overBudget: true, message: fmt.Sprintf(
			"cannot render %s: it needs more than the limit of %d MiB of memory; look for a runaway loop, or split a very large document", source, b.Memory>>20)}
	case strings.Contains(crash, "stack exceeds"):
		return &refusal{message: fmt.Sprintf("cannot render %s: nesting is deeper than the limit; does a dict or list contain itself?", source)}
	}
	return fmt.Errorf("%w: %s", errDied, p.cmd.ProcessState)
}
