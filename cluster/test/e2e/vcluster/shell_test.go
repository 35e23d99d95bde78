package vcluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A shell runs the CLI directly, as a user would, in one namespace of the host.
type shell struct {
	t          *testing.T
	host       *framework.Cluster
	home       string
	kubeconfig []byte
}

func newShell(t *testing.T, host *framework.Cluster) *shell {
	t.Helper()
	s := &shell{t: t, host: host, home: t.TempDir(), kubeconfig: host.Kubeconfig()}
	for _, dir := range []string{".vcluster", "bin"} {
		framework.Check(t, os.Mkdir(filepath.Join(s.home, dir), 0o700))
	}
	framework.Check(t, os.Symlink(programs.helm, filepath.Join(s.home, "bin", "helm")))
	framework.Check(t, os.WriteFile(filepath.Join(s.home, "bin", "docker"), nil, 0o700)) // shadows a real docker on PATH
	s.file(".vcluster/config.json", `{"telemetryDisabled":true}`)
	return s
}

// file writes a file in the shell's home folder, and returns its name.
func (s *shell) file(name, content string) string {
	s.t.Helper()
	framework.Check(s.t, stack.WriteFiles(s.home, map[string][]byte{name: []byte(content)}))
	return name
}

func (s *shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*framework.Timeout)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, programs.vcluster, append(args, "--namespace="+s.host.Namespace)...)
	cmd.Dir, cmd.SysProcAttr = s.home, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(proxyEnv(), "HOME="+s.home, "TMPDIR="+s.home, "PATH="+filepath.Join(s.home, "bin")+":/usr/bin:/bin",
		"KUBECONFIG="+filepath.Join(s.home, s.file("kubeconfig", string(s.kubeconfig))), "VCLUSTER_SKIP_VERSION_CHECK=true")
	return cmd
}

func (s *shell) succeeds(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("vcluster %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *shell) fails(message string, args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), message) {
		s.t.Fatalf("vcluster %v: want a failure with %q, got %v\n%s", args, message, err, out)
	}
	return string(out)
}

// create returns the arguments that create the virtual cluster "dev".
func create(flags ...string) []string {
	return append([]string{"create", "dev", "--connect=false", "--add=false"}, flags...)
}
