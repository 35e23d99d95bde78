package crossplane

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// runInImage changes spec to run inside the unpacked image, with in-cluster credentials as a kubelet provides them.
func (p *Pod) runInImage(ctx context.Context, spec *process.Spec) error {
	server, err := url.Parse(p.controlPlane.URL())
	if err != nil {
		return err
	}
	cmd := p.Confine(ctx, slices.Concat(p.Image.Entrypoint, spec.Args)...)
	spec.Path, spec.Args = cmd.Path, cmd.Args[1:]
	spec.Env = slices.Concat(cmd.Env, []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()})
	return p.mountToken()
}

func (p *Pod) mountToken() error {
	config, err := clientcmd.RESTConfigFromKubeConfig(p.kubeconfig)
	if err != nil {
		return err
	}
	dir := filepath.Join(p.Root, "var/run/secrets/kubernetes.io/serviceaccount")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return stack.WriteFiles(dir, map[string][]byte{"token": []byte(config.BearerToken), "ca.crt": config.CAData, "namespace": []byte(Namespace)})
}

// confineScript runs a command in a chroot. Its mounts are private to the new mount namespace, and end with it.
const confineScript = `set -e
image_path=$PATH root=$1 user=$2 PATH=/usr/sbin:/usr/bin:/sbin:/bin
shift 2
mkdir -p -m 755 "$root/var" "$root/proc" "$root/dev"
chmod -R a+rX "$root/var"
touch "$root/dev/null"
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --bind /dev/null "$root/dev/null"
mount -t proc proc "$root/proc"
mount -t tmpfs tmp "$root/tmp"
chroot=$(command -v chroot)
PATH=$image_path exec "$chroot" --userspec="$user" --groups= "$root" "$@"`

// Confine returns a command that runs as the pod's user, sees only the image,
// read-only, and has an empty /tmp to write to. It works only if CanConfine returns nil.
func (p *Pod) Confine(ctx context.Context, command ...string) *exec.Cmd {
	security := p.Deployment.Spec.Template.Spec.SecurityContext
	user := strconv.FormatInt(*security.RunAsUser, 10) + ":" + strconv.FormatInt(*security.RunAsGroup, 10)
	cmd := exec.CommandContext(ctx, "unshare", append([]string{"--mount", "/bin/sh", "-c", confineScript, "confine", p.Root, user}, command...)...)
	cmd.Env = slices.Concat(p.Image.Env, p.containerEnv())
	return cmd
}

// CanConfine returns an error if this process lacks what Confine needs.
func CanConfine(ctx context.Context) error {
	out, err := exec.CommandContext(ctx, "unshare", "--mount", "true").CombinedOutput()
	return errors.Wrapf(err, "cannot make a mount namespace, which takes Linux and root: %s", out)
}
