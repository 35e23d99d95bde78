package crossplane

import (
	"archive/tar"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Pod is a stand-in for a kubelet. It runs the image of the Deployment that
// Crossplane made for a provider, with that Deployment's arguments, environment,
// probes and service account. It enforces no resource limits and no seccomp profile.
type Pod struct {
	// Deployment is as Crossplane made it.
	Deployment *appsv1.Deployment
	// Root holds the unpacked image.
	Root string
	// Image is the image's configuration.
	Image v1.Config

	plane      *ControlPlane
	kubeconfig []byte
}

// PullProvider waits for the Deployment of the only provider, and unpacks its image.
func (c *ControlPlane) PullProvider(ctx context.Context) (*Pod, error) {
	p := &Pod{plane: c}
	if err := stack.Retry(ctx, patience, func() error { return p.findDeployment(ctx) }); err != nil {
		return nil, err
	}
	var err error
	if p.kubeconfig, err = c.ServiceAccountKubeconfig(ctx, Namespace, p.Deployment.Spec.Template.Spec.ServiceAccountName); err != nil {
		return nil, err
	}
	if p.Root, err = c.stack.NewDir("image"); err != nil {
		return nil, err
	}
	return p, errors.Wrapf(p.pull(ctx), "cannot pull %s", p.Container().Image)
}

func (p *Pod) findDeployment(ctx context.Context) error {
	var list appsv1.DeploymentList
	if err := p.plane.Client().List(ctx, &list, client.InNamespace(Namespace)); err != nil {
		return err
	}
	for _, d := range list.Items {
		// With safe-start it has no replica until a kind is activated.
		if d.Spec.Template.Labels["pkg.crossplane.io/provider"] != "" && *d.Spec.Replicas > 0 {
			p.Deployment = &d
			return nil
		}
	}
	providers, err := p.plane.stack.Run(ctx, p.plane.Kubeconfig(), "kubectl", "get", "providers", "-o=jsonpath={.items[*].status.conditions}")
	if err != nil {
		return err
	}
	return errors.Errorf("cannot find a provider's Deployment; the providers say %s", providers)
}

// Container returns the provider's container.
func (p *Pod) Container() corev1.Container { return p.Deployment.Spec.Template.Spec.Containers[0] }

// Kubeconfig returns one with the rights of the pod's service account.
func (p *Pod) Kubeconfig() []byte { return p.kubeconfig }

func (p *Pod) pull(ctx context.Context) error {
	ref, err := name.ParseReference(p.Container().Image, name.StrictValidation)
	if err != nil {
		return err
	}
	image, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	p.Image = config.Config
	files := mutate.Extract(image)
	defer files.Close()
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return unpack(tar.NewReader(files), root)
}

func unpack(files *tar.Reader, root *os.Root) error {
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return root.Chmod(".", 0o755)
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(header, files, root); err != nil {
			return errors.Wrapf(err, "cannot unpack %s", header.Name)
		}
	}
}

func unpackEntry(header *tar.Header, content io.Reader, root *os.Root) error {
	path := filepath.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		if err := root.MkdirAll(path, 0o700); err != nil {
			return err
		}
		return root.Chmod(path, header.FileInfo().Mode())
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := root.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return root.Chmod(path, header.FileInfo().Mode())
}

// Start runs the image's entry point as an ordinary process, which can use
// programs outside the image, and reports the Deployment available.
func (p *Pod) Start(ctx context.Context, o stack.ProviderOptions) (*stack.Provider, error) {
	provider, err := p.newProvider(ctx, o)
	if err != nil {
		return nil, err
	}
	provider.Spec.Path = filepath.Join(p.Root, p.Image.Entrypoint[0])
	provider.Spec.Env = append(provider.Spec.Env, p.containerEnv()...)
	return provider, p.run(ctx, provider)
}

// StartConfined is Start inside the image, as Confine describes, with the
// service account's token where a kubelet puts it.
func (p *Pod) StartConfined(ctx context.Context) (*stack.Provider, error) {
	provider, err := p.newProvider(ctx, stack.ProviderOptions{})
	if err != nil {
		return nil, err
	}
	if err := p.mountToken(); err != nil {
		return nil, errors.Wrap(err, "cannot mount the service account")
	}
	server, err := url.Parse(p.plane.URL())
	if err != nil {
		return nil, err
	}
	cmd := p.Confine(ctx, slices.Concat(p.Image.Entrypoint, provider.Spec.Args)...)
	provider.Spec.Path, provider.Spec.Args = cmd.Path, cmd.Args[1:]
	provider.Spec.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
	return provider, p.run(ctx, provider)
}

func (p *Pod) newProvider(ctx context.Context, o stack.ProviderOptions) (*stack.Provider, error) {
	o.Kubeconfig = p.kubeconfig
	provider, err := p.plane.stack.NewProvider(ctx, p.plane.Cluster, o)
	if err != nil {
		return nil, err
	}
	// The stack's flags come last, and move the listeners to loopback.
	provider.Spec.Args = slices.Concat(p.Container().Args, provider.Spec.Args)
	return provider, nil
}

func (p *Pod) containerEnv() []string {
	var env []string
	for _, v := range p.Container().Env {
		if from := v.ValueFrom; from == nil {
			env = append(env, v.Name+"="+v.Value)
		} else if from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			env = append(env, v.Name+"="+Namespace)
		}
	}
	return env
}

func (p *Pod) run(ctx context.Context, provider *stack.Provider) error {
	if err := provider.Launch(); err != nil {
		return err
	}
	for _, probe := range []*corev1.Probe{p.Container().LivenessProbe, p.Container().ReadinessProbe} {
		if probe == nil {
			continue
		}
		if err := provider.Process().Await(ctx, process.AnswersOK(http.DefaultClient, provider.HealthURL+probe.HTTPGet.Path)); err != nil {
			return err
		}
	}
	available := p.Deployment.DeepCopy()
	available.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}
	return errors.Wrap(p.plane.Client().Status().Patch(ctx, available, client.MergeFrom(p.Deployment)), "cannot report the Deployment available")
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

// The mounts are private to the new namespace, and end with it.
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
// read-only, and has an empty /tmp to write to. It takes what CanConfine checks.
func (p *Pod) Confine(ctx context.Context, command ...string) *exec.Cmd {
	security := p.Deployment.Spec.Template.Spec.SecurityContext
	user := strconv.FormatInt(*security.RunAsUser, 10) + ":" + strconv.FormatInt(*security.RunAsGroup, 10)
	cmd := exec.CommandContext(ctx, "unshare", append([]string{"--mount", "/bin/sh", "-c", confineScript, "confine", p.Root, user}, command...)...)
	cmd.Env = slices.Concat(p.Image.Env, p.containerEnv())
	return cmd
}

// CanConfine says why this process cannot use Confine, if it cannot.
func CanConfine(ctx context.Context) error {
	out, err := exec.CommandContext(ctx, "unshare", "--mount", "true").CombinedOutput()
	return errors.Wrapf(err, "cannot make a mount namespace, which takes Linux and root: %s", out)
}
