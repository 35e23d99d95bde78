package cli

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyAbandonedWorkspacesAreRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var workspaces [2]*workspace
	for i := range workspaces {
		var err error
		if workspaces[i], err = newWorkspace("helm"); err != nil {
			t.Fatal(err)
		}
		defer workspaces[i].remove()
		wantError(t, os.Chtimes(workspaces[i].dir, time.Time{}, time.Now().Add(-time.Minute)), "")
	}
	wantError(t, workspaces[0].lock.Close(), "")
	removeAbandonedWorkspaces()
	left, _ := filepath.Glob(filepath.Join(os.TempDir(), "*"))
	if diff := cmp.Diff([]string{workspaces[1].dir}, left); diff != "" {
		t.Error(diff)
	}
}

func TestCleanUpRunsWithoutACommand(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	abandoned, err := newWorkspace("helm")
	wantError(t, err, "")
	wantError(t, os.Chtimes(abandoned.dir, time.Time{}, time.Now().Add(-time.Minute)), "")
	wantError(t, abandoned.lock.Close(), "")
	go CleanUpWorkspaces(t.Context())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(abandoned.dir); os.IsNotExist(err) {
			return
		}
	}
	t.Error("The workspace is still there")
}
