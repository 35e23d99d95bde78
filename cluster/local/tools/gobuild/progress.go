package gobuild

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// progress is what the output of go build -v has told so far.
type progress struct {
	downloads int
	// started holds the packages that go has begun to compile, and waiting those that it has yet to.
	started, waiting map[string]bool
	counted          bool
	// messages holds all other lines, such as compile errors.
	messages []string
}

func newProgress() *progress {
	return &progress{started: map[string]bool{}, waiting: map[string]bool{}}
}

func (p *progress) read(line string) {
	switch {
	case strings.HasPrefix(line, "go: downloading "):
		p.downloads++
	case line != "" && !strings.ContainsAny(line, " \t:"):
		p.started[line] = true
		delete(p.waiting, line)
	default:
		p.messages = append(p.messages, line)
	}
}

// expect records the packages that were stale at some moment of the build.
func (p *progress) expect(packages []string) {
	for _, name := range packages {
		if p.counted = true; !p.started[name] {
			p.waiting[name] = true
		}
	}
}

func (p *progress) String() string {
	switch started, total := len(p.started), len(p.started)+len(p.waiting); {
	case started == 0 && p.downloads > 0:
		return fmt.Sprintf("downloading module %d", p.downloads)
	case started == 0:
		return "checking the build cache"
	case !p.counted:
		return fmt.Sprintf("package %d", started)
	case started == total:
		return "linking"
	default:
		return fmt.Sprintf("package %d of %d", started, total)
	}
}

// A display rewrites one line on a terminal, and adds a line now and then to a log.
type display struct {
	out      io.Writer
	terminal bool
	// Nothing is shown for the first quiet of a build. From then on, the state is checked at each tick.
	quiet, tick time.Duration

	shown   bool
	shownAt time.Duration
}

const (
	logInterval = 10 * time.Second
	clearLine   = "\r\x1b[K"
)

func newDisplay(f *os.File) *display {
	info, err := f.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
	return &display{out: f, terminal: terminal, quiet: 2 * time.Second, tick: 250 * time.Millisecond}
}

func (d *display) update(elapsed time.Duration, state string) {
	if elapsed < d.quiet || !d.terminal && d.shown && elapsed-d.shownAt < logInterval {
		return
	}
	d.shown, d.shownAt = true, elapsed
	line := fmt.Sprintf("  %s (%s)", state, elapsed.Round(time.Second))
	if d.terminal {
		fmt.Fprint(d.out, clearLine+line)
	} else {
		fmt.Fprintln(d.out, line)
	}
}

// finish ends the progress with a last line, if any was shown.
func (d *display) finish(result string) {
	if !d.shown {
		return
	}
	if d.terminal {
		fmt.Fprint(d.out, clearLine)
	}
	fmt.Fprintln(d.out, "  "+result)
}
