package render

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/memsize"
)

var errChildExited = errors.New("cannot render: the process that renders ended early")

// A permanentError is a failure that the same input would cause again, so the Renderer caches it.
type permanentError struct {
	message    string
	overBudget bool
	// askedCluster means that the same input may succeed on another cluster, or later.
	askedCluster bool
}

func (e *permanentError) Error() string { return e.message }

// A process is the parent's handle on a render child.
type process struct {
	cmd    *exec.Cmd
	conn   *conn
	stderr childStderr
	killed bool
	// objects counts those of the last render.
	objects int
}

// A childStderr parses a child's standard error. It keeps the last source that the child
// reported, and the start of what was written after that, such as the runtime's crash message.
type childStderr struct {
	source, output []byte
	inName         bool
}

func (e *childStderr) Write(p []byte) (int, error) {
	const limit = 1024
	for _, b := range p {
		switch {
		case b == sourceDelimiter[0]:
			if e.inName = !e.inName; e.inName {
				e.source, e.output = e.source[:0], e.output[:0]
			}
		case e.inName && len(e.source) < limit:
			e.source = append(e.source, b)
		case !e.inName && len(e.output) < limit:
			e.output = append(e.output, b)
		}
	}
	return len(p), nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // This is the running program even after its file is replaced.
	}
	path, err := os.Executable()
	return path, errors.Wrap(err, "cannot find the executable")
}

// startProcess starts a child in one of the modes of child.go.
func startProcess(mode string) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{}
	p.cmd = &exec.Cmd{
		Path: path,
		Args: []string{"provider-clusters-render"},
		// The child gets none of the parent's environment. Without MALLOC_ARENA_MAX, glibc reserves
		// address space for each thread, which would count against the child's limit. Parsing YAML makes
		// mostly garbage, so a higher GOGC makes it faster.
		Env:    []string{childEnvVar + "=" + mode, "TZ=UTC", "GOMAXPROCS=2", "GOGC=200", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1"},
		Stderr: &p.stderr, SysProcAttr: childAttributes(),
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
	p.conn = newConn(stdout, stdin)
	return p, errors.Wrap(p.cmd.Start(), "cannot start the process that renders")
}

// kill stops the child and waits for it. A second call does nothing.
func (p *process) kill() {
	if !p.killed {
		p.killed = true
		_ = p.cmd.Process.Kill() // It may have exited already.
		_ = p.cmd.Wait()         // exitError reads the result from ProcessState.
	}
}

func (p *process) suspend(limit int64) (bytes int64, ok bool) {
	bytes, known := memsize.OfProcess(p.cmd.Process.Pid)
	return bytes, known && bytes <= limit && p.cmd.Process.Signal(syscall.SIGSTOP) == nil
}

func (p *process) resume() {
	_ = p.cmd.Process.Signal(syscall.SIGCONT) // If it has exited, its render reports that.
}

func (p *process) render(ctx context.Context, request Request, b budget) (Result, error) {
	request.Sink.Begin()
	stop := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	r, err := p.conn.roundTrip(request.Input, b, request.Sink, request.newAnswerer())
	if !stop() {
		p.kill()
		return Result{}, errors.Wrap(context.Cause(ctx), "cannot render")
	}
	if err != nil {
		if p.kill(); IsPermanent(err) || isClusterFailure(err) || errors.As(err, new(downloadError)) {
			return Result{}, err
		}
		return Result{}, p.exitError(b)
	}
	if p.objects = r.Objects; r.Failure != "" {
		return Result{}, &permanentError{message: r.Failure}
	}
	return Result{Revision: r.Revision, Secrets: r.Secrets, Notices: r.Notices, Outcome: r.Outcome}, nil
}

// exitError explains why the child exited during a render. It never quotes the crash message,
// which may contain a secret value.
func (p *process) exitError(b budget) error {
	source, crash := p.stderr.source, string(p.stderr.output)
	switch code := p.cmd.ProcessState.ExitCode(); {
	case code == exitTime:
		return &permanentError{overBudget: true, message: fmt.Sprintf(
			"cannot render %s: it takes longer than the time limit of %s of CPU; look for a runaway loop", source, b.CPU)}
	case code == exitMemory, strings.Contains(crash, "out of memory"), strings.Contains(crash, "cannot allocate memory"):
		return &permanentError{overBudget: true, message: fmt.Sprintf(
			"cannot render %s: it needs more than the limit of %d MiB of memory; look for a runaway loop, or split a very large document", source, b.Memory>>20)}
	case strings.Contains(crash, "stack exceeds"):
		return &permanentError{message: fmt.Sprintf("cannot render %s: nesting is deeper than the limit; does a dict or list contain itself?", source)}
	}
	return fmt.Errorf("%w: %s", errChildExited, p.cmd.ProcessState)
}

func isClusterFailure(err error) bool {
	return errors.Is(err, errSlowCluster) || errors.As(err, new(ClusterError))
}
