package stack

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// Run runs kubectl or helm with the given kubeconfig and an empty home folder, and
// returns its standard output. An error includes its standard error.
func (s *Stack) Run(ctx context.Context, kubeconfig []byte, tool string, args ...string) (string, error) {
	path, err := tools.Path(ctx, tool)
	if err != nil {
		return "", err
	}
	home, err := s.NewDir(tool)
	if err != nil {
		return "", err
	}
	if err := WriteFiles(home, map[string][]byte{"kubeconfig": kubeconfig}); err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"KUBECONFIG=" + filepath.Join(home, "kubeconfig"), "HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return string(out), errors.Wrapf(err, "cannot run %s %s: %s", tool, strings.Join(args, " "), bytes.TrimSpace(stderr.Bytes()))
}
