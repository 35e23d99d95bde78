package framework

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const raceReport = "==================\nWARNING: DATA RACE\nWrite at 0x01 by goroutine 7:\n  main.f()\n==================\n"

func providerWithLog(t *testing.T, log string) *stack.Provider {
	t.Helper()
	p := &stack.Provider{Spec: process.Spec{Log: filepath.Join(t.TempDir(), "provider.log")}}
	Check(t, os.WriteFile(p.Spec.Log, []byte(log), 0o600))
	return p
}

func TestLogCheckerFindsDefects(t *testing.T) {
	cases := map[string]struct{ log, want string }{
		"Clean":          {log: `{"msg":"Starting"}` + "\n"},
		"QuotedPanic":    {log: `{"error":"helm said: panic: no chart"}` + "\n"},
		"Race":           {log: "started\n" + raceReport, want: "main.f()"},
		"RecoveredPanic": {log: `{"level":"error","msg":"Observed a panic","panic":"nil map"}`, want: "nil map"},
		"Crash":          {log: "started\npanic: index out of range\nstarted\n", want: "index out of range"},
		"FatalError":     {log: "fatal error: concurrent map writes\nstarted\n", want: "concurrent map writes"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			err := new(logChecker).stopAndCheck([]*stack.Provider{providerWithLog(t, ""), providerWithLog(t, tc.log)})
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestLogCheckerReportsEachDefectOnce(t *testing.T) {
	var checker logChecker
	p := providerWithLog(t, raceReport)
	if checker.check(p) == nil {
		t.Fatal("The race was not reported")
	}
	Check(t, checker.check(p))
	Check(t, os.WriteFile(p.Spec.Log, []byte(raceReport+"panic: later\n"), 0o600))
	if err := checker.check(p); err == nil || !strings.Contains(err.Error(), "later") || strings.Contains(err.Error(), "main.f()") {
		t.Errorf("got %v, want only the later panic", err)
	}
}

func TestLogCheckerFindsADefectThatWasHalfWritten(t *testing.T) {
	var checker logChecker
	p := providerWithLog(t, "started\nfatal er")
	Check(t, checker.check(p))
	Check(t, os.WriteFile(p.Spec.Log, []byte("started\nfatal error: out of memory"), 0o600))
	if checker.check(p) == nil {
		t.Fatal("The error was not reported")
	}
	Check(t, checker.check(p))
}
