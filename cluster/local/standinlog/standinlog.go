// Package standinlog collects the errors of the stand-ins, which work in the
// background and have no caller to return them to. A failed test prints Since.
// An error that keeps recurring also goes to standard error, so that a program
// such as the demo says why it is stuck while it still waits.
package standinlog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
)

const (
	// A subject is stuck once it has failed this often, and for this long, with no success in between.
	stuckFailures, stuckAfter = 3, 10 * time.Second
	// maxGap is the longest time between two failures that count as consecutive.
	maxGap = time.Minute
	// maxLines limits the output of Since.
	maxLines = 15
)

// A StandIn is the name under which a stand-in reports, such as "kubelet".
type StandIn string

// Report records the result of an attempt to work on subject, such as "pod a/b".
// A nil error says that the subject has recovered. A cancelled attempt is ignored.
func (s StandIn) Report(subject string, err error) { global.report(key{s, subject}, err) }

// Logger returns a logger that reports each line as an error, for http.Server.ErrorLog.
func (s StandIn) Logger(subject string) *log.Logger { return log.New(lineReporter{s, subject}, "", 0) }

// InstrumentProxy makes a reverse proxy report whether it can reach its backend.
func (s StandIn) InstrumentProxy(subject string, proxy *httputil.ReverseProxy) {
	proxy.ErrorLog = s.Logger(subject)
	proxy.ModifyResponse = func(*http.Response) error {
		s.Report(subject, nil)
		return nil
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		s.Report(subject, err)
		w.WriteHeader(http.StatusBadGateway)
	}
}

// Since returns one line for each subject whose latest error came at or after
// start. Subjects that have not recovered come first.
func Since(start time.Time) string { return global.since(start) }

type lineReporter key

func (r lineReporter) Write(line []byte) (int, error) {
	global.report(key(r), errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}

type key struct {
	standIn StandIn
	subject string
}

// A streak is a subject's consecutive failures.
type streak struct {
	key

	count              int
	first, last        time.Time
	lastError          error
	recovered, printed bool
}

func (s *streak) String() string {
	state := "is failing"
	if s.recovered {
		state = "has recovered"
	}
	return fmt.Sprintf("The %s stand-in %s on %s (failures: %d, from %s to %s): %.2000v",
		s.standIn, state, s.subject, s.count, s.first.Format(time.TimeOnly), s.last.Format(time.TimeOnly), s.lastError)
}

type errorLog struct {
	out io.Writer

	mu      sync.Mutex
	streaks map[key]*streak
}

// global serves the whole process, so that no test or program can forget to connect a stand-in to it.
var global = newErrorLog(os.Stderr)

func newErrorLog(out io.Writer) *errorLog { return &errorLog{out: out, streaks: map[key]*streak{}} }

func (l *errorLog) report(k key, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.streaks[k]
	switch {
	case errors.Is(err, context.Canceled), err == nil && s == nil:
	case err == nil && s.count == 1:
		delete(l.streaks, k) // A single failure, such as a conflict, explains no delay.
	case err == nil:
		s.recovered = true
	default:
		l.fail(k, err)
	}
}

func (l *errorLog) fail(k key, err error) {
	s, now := l.streaks[k], time.Now()
	if s == nil || s.recovered || now.Sub(s.last) > maxGap {
		s = &streak{key: k, first: now}
		l.streaks[k] = s
	}
	s.count++
	s.last, s.lastError = now, err
	if !s.printed && s.count >= stuckFailures && now.Sub(s.first) >= stuckAfter {
		s.printed = true
		_, _ = fmt.Fprintln(l.out, s)
	}
}

func (l *errorLog) since(start time.Time) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	streaks := slices.DeleteFunc(slices.Collect(maps.Values(l.streaks)), func(s *streak) bool { return s.last.Before(start) })
	slices.SortFunc(streaks, func(a, b *streak) int {
		switch {
		case a.recovered == b.recovered:
			return cmp.Or(b.last.Compare(a.last), cmp.Compare(a.subject, b.subject))
		case a.recovered:
			return 1
		default:
			return -1
		}
	})
	var lines strings.Builder
	for _, s := range streaks[:min(len(streaks), maxLines)] {
		fmt.Fprintln(&lines, s)
	}
	return lines.String()
}
