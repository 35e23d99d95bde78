package process

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

// startTimeout is long because a stack may share two cores with a compiler.
const startTimeout = 4 * time.Minute

// A Spec says how to run a program.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Nothing is inherited, so that a program
	// cannot pick up the user's own kubeconfig or proxy.
	Env []string
	// Log is the file that its output is appended to.
	Log string
}

// A Process is one run of a program.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// Start runs a program as a member of the group.
func (g *Group) Start(s Spec) (*Process, error) {
	log, err := os.OpenFile(s.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, errors.Wrap(err, "cannot open the log")
	}
	defer log.Close()

	cmd := exec.Command(s.Path, s.Args...) //nolint:noctx // The group decides how long it lives.
	cmd.Dir, cmd.Env = g.Dir, append([]string{}, s.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.reaper.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, errors.Wrapf(err, "cannot start %s", s.Path)
	}
	p := &Process{cmd: cmd, log: s.Log, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process is still running. It is false for a nil Process.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Kill sends SIGKILL and waits for the process to exit. It does nothing to a nil Process.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill() // It fails only if the process has already ended.
	<-p.done
}

// Terminate sends SIGTERM and returns what Wait returns.
func (p *Process) Terminate(ctx context.Context) error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	return p.Wait(ctx)
}

// Wait waits for the process to exit, and returns an error unless the exit status was 0.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return errors.Wrapf(ctx.Err(), "%s is still running", p.name())
	}
}

// Await calls ready until it succeeds. If the process ends first or takes too
// long, the error holds the end of its log and the process is killed.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.done:
			err = errors.Errorf("it ended (%s)", p.cmd.ProcessState)
		case <-ctx.Done():
			p.Kill()
		}
		log, _ := os.ReadFile(p.log)
		return errors.Errorf("cannot start %s: %v; its log ends:\n%s", p.name(), err, Tail(string(log), 20))
	}
}

// AnswersOK returns a readiness check for Await, which passes once a GET of url returns 200.
func AnswersOK(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
			return errors.Errorf("%s answered %s: %s", url, resp.Status, body)
		}
		return nil
	}
}

func (p *Process) name() string { return strings.TrimSuffix(filepath.Base(p.log), ".log") }

// Tail returns the last n lines of text.
func Tail(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
