package vcluster

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// descendants returns the processes below pid.
func descendants(t *testing.T, pid int) []int {
	t.Helper()
	if _, err := os.Stat("/proc/thread-self/stat"); err != nil {
		t.Skip("Finding a process's children needs Linux's /proc")
	}
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	framework.Check(t, err)
	children := map[int][]int{}
	for _, file := range files {
		stat, _ := os.ReadFile(file) // It may have ended.
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], id)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// procFile returns what Linux says of a process, or "" if it has ended.
func procFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return strings.ReplaceAll(string(data), "\x00", "\n")
}

// An install is one that a provider of the test's own has begun, and whose helm waits for the host.
type install struct {
	provider  *framework.Provider
	cli, helm int
	hang      *faultproxy.Rule
}

func (w *world) beginInstall(fields string) install {
	w.t.Helper()
	in := install{provider: w.OwnProvider()}
	in.hang = w.throughProxy().Inject(faultproxy.Match{Method: http.MethodPost, Path: "/statefulsets"}, faultproxy.Hang())
	w.dev("%s", fields)
	awaitHit(w.t, in.hang)
	w.WaitNotReady(kind, "dev", "Creating")
	children := descendants(w.t, in.provider.PID())
	if len(children) != 2 {
		w.t.Fatalf("The provider has the processes %v, want the CLI and its helm", children)
	}
	in.cli, in.helm = children[0], children[1]
	return in
}

func (w *world) wantNoFilesLeft(provider *framework.Provider) {
	w.t.Helper()
	if left, err := os.ReadDir(provider.TempDir); err != nil || len(left) > 0 {
		w.t.Errorf("Left in TMPDIR: %v, %v", left, err)
	}
}

func TestProviderKilledMidInstall(t *testing.T) {
	w := newWorld(t)
	in := w.beginInstall("")
	in.provider.Kill()
	framework.Check(t, syscall.Kill(-in.cli, syscall.SIGKILL))
	in.hang.Remove()
	if status := readRelease(t, w.host).Latest().Status; status != "pending-install" {
		t.Fatalf("The release is %s", status)
	}
	in.provider.Start()
	w.WaitEvent(kind, "dev", "Unlocked")
	w.ready()
	w.wantRevision(2)
	w.wantNoFilesLeft(in.provider)
}

func TestHelmKilledMidInstall(t *testing.T) {
	w := newWorld(t)
	in := w.beginInstall("")
	framework.Check(t, syscall.Kill(in.helm, syscall.SIGKILL))
	in.hang.Remove()
	w.WaitEvent(kind, "dev", "Unlocked")
	w.ready()
	w.wantRevision(2)
}

func TestCallIsPrivateAndEndsWithTheProvider(t *testing.T) {
	w := newWorld(t)
	secret := w.Canary()
	w.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {a: "+secret+"}}}"))
	in := w.beginInstall("valuesFrom: [{secretRef: {name: private}}]")

	private := filepath.Join(in.provider.TempDir, "provider-clusters-vcluster-")
	for _, pid := range []int{in.cli, in.helm} {
		dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		framework.Check(t, err)
		seen := "PWD=" + dir + "\n" + procFile(pid, "environ") + procFile(pid, "cmdline")
		framework.Check(t, framework.Contains(seen, "PWD="+private, "HOME="+private, "KUBECONFIG="+private, "TMPDIR="+private, "VCLUSTER_SKIP_VERSION_CHECK=true"))
		if strings.Contains(seen, secret) || strings.Contains(seen, providersOwnVariable) {
			t.Errorf("A process was given a secret:\n%s", seen)
		}
	}

	in.provider.Terminate()
	for _, pid := range []int{in.cli, in.helm} {
		if command := procFile(pid, "cmdline"); command != "" {
			t.Errorf("This has outlived the provider:\n%s", command)
		}
	}
	w.wantNoFilesLeft(in.provider)
	in.hang.Remove()
	in.provider.Start()
	w.ready()
}
