package cli

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

const (
	// Helm needs a moment after SIGTERM to record its release as failed.
	stopGrace = 5 * time.Second

	maxOutput = 1 << 20
)

type call struct {
	target *Target // nil if the call needs no host
	helm   bool    // run helm instead of vcluster
	args   []string
	values []byte
}

// run runs one program to its end and returns what it printed.
func (c *CLI) run(ctx context.Context, k call) (string, error) {
	found, err := c.locate()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	w, err := newWorkspace(found.helm)
	if err != nil {
		return "", errors.Wrap(err, "cannot prepare a private folder")
	}
	defer w.remove()
	args, err := w.stage(ctx, k)
	if err != nil {
		return "", err
	}
	program := found.vcluster
	if k.helm {
		program = found.helm
	}
	return execute(ctx, w, program, args, k.target)
}

func execute(ctx context.Context, w *workspace, program string, args []string, t *Target) (string, error) {
	var stdout, stderr cappedBuffer
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // The operator names the program, and every argument is validated.
	cmd.Dir, cmd.Env = w.path("work"), w.environment()
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.ExtraFiles = []*os.File{w.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		return "", errors.Wrap(err, "cannot start it")
	}
	err := cmd.Wait()
	stopGroup(cmd.Process.Pid)

	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return string(stdout), nil
	}
	if ctx.Err() != nil {
		return "", errors.Wrap(ctx.Err(), "it was stopped before it finished")
	}
	output := string(stderr)
	if output == "" {
		output = string(stdout)
	}
	var redact func(string) string
	if t != nil {
		redact = t.Redact
	}
	if message := summarize(output, w.dir, redact); message != "" {
		return "", errors.New(message)
	}
	return "", err
}

// stopGroup returns once no process of the group is left, so that a helm whose
// parent died cannot go on writing behind the next call's back.
func stopGroup(id int) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if syscall.Kill(-id, signal) != nil {
			return
		}
		for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			// In a container we are process 1, and inherit the orphans.
			_, _ = syscall.Wait4(-id, nil, syscall.WNOHANG, nil)
			if syscall.Kill(-id, 0) != nil {
				return
			}
		}
	}
}

// A cappedBuffer keeps the first maxOutput bytes written to it.
type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxOutput-len(*b))]...)
	return len(p), nil
}
