package process

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

func TestParseStat(t *testing.T) {
	got, found := parseStat(42, "42 (a) b (c) Z 7 42 42 0 -1 4194560 90 91 92 93 1 20 300 4000 20 0 5 0 600 123456 3 99\n")
	want := Stat{
		PID: 42, Parent: 7, Name: "a) b (c", Zombie: true,
		Started: 6 * time.Second, CPU: 43210 * time.Millisecond, ResidentBytes: int64(3 * os.Getpagesize()),
	}
	if diff := cmp.Diff(want, got); diff != "" || !found {
		t.Errorf("found %t; -want +got:\n%s", found, diff)
	}
	for _, text := range []string{"", "42 (short) S 7"} {
		if got, found := parseStat(42, text); found {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestReadingALiveProcessTree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("It reads /proc")
	}
	g, err := NewGroup()
	check(t, err)
	defer g.Close()
	top, err := g.Start(Spec{
		Path: "/bin/sh", Args: []string{"-c", "(sleep 300 & wait) & wait"}, Env: []string{"PATH=/usr/bin:/bin"}, Log: filepath.Join(g.Dir, "tree.log"),
	})
	check(t, err)
	var below []Stat
	check(t, top.Await(t.Context(), func(context.Context) error {
		if below = Descendants(top.PID()); len(below) != 2 || below[1].Name != "sleep" {
			return errors.Errorf("want a shell and its sleep, got %+v", below)
		}
		return nil
	}))
	if got := Children(top.PID()); !slices.Equal(got, []int{below[0].PID}) {
		t.Errorf("The children are %v, want only %d", got, below[0].PID)
	}
	if got := MemoryBytes(os.Getpid(), "VmRSS"); got < 1<<20 {
		t.Errorf("The test's resident set is %d bytes", got)
	}

	stat, _ := ReadStat(top.PID())
	earlier := stat
	earlier.Started--
	if !stat.Running() || earlier.Running() {
		t.Errorf("Running is %t for the process, and %t for an earlier one with its PID", stat.Running(), earlier.Running())
	}
	top.Kill()
	if stat.Running() || MemoryBytes(stat.PID, "VmRSS") != 0 {
		t.Error("A process that has ended still runs or has memory")
	}
}
