package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// With BE_THE_OWNER set, the test binary starts a group and waits to be killed. The group's
// one member ignores SIGHUP, and keeps the binary's standard output open for as long as it runs.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_OWNER") == "" {
		os.Exit(m.Run())
	}
	g, err := NewGroup()
	if err == nil {
		script := `trap '' HUP; pwd; exec sleep 300`
		_, err = g.Start(Spec{Path: "/bin/sh", Args: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin"}, Log: "/dev/stdout"})
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	time.Sleep(5 * time.Minute)
	g.Close()
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	output, input, err := os.Pipe()
	check(t, err)
	defer output.Close()
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stdout = append(os.Environ(), "BE_THE_OWNER=1"), input
	check(t, owner.Start())
	check(t, input.Close())
	check(t, output.SetReadDeadline(time.Now().Add(time.Minute)))

	dir, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	dir = strings.TrimSpace(dir)
	_, err = os.Stat(dir)
	check(t, err)

	check(t, owner.Process.Kill())
	_ = owner.Wait()
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("The member is still running: %v", err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}

func TestAwaitShowsTheLogOfAProgramThatEnds(t *testing.T) {
	g, err := NewGroup()
	check(t, err)
	defer g.Close()
	p, err := g.Start(Spec{Path: "/bin/sh", Args: []string{"-c", "echo unknown flag; exit 3"}, Log: filepath.Join(g.Dir, "server.log")})
	check(t, err)
	err = p.Await(t.Context(), func(context.Context) error { return errors.New("not ready") })
	if want := "cannot start server: it ended (exit status 3); its log ends:\nunknown flag"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
