package crossplane

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Pod is a stand-in for a kubelet. It runs the image of the Deployment that
// Crossplane made for a provider, with that Deployment's arguments, environment,
// probes and service account. It enforces no resource limits and no seccomp
// profile, and turns leader election off.
type Pod struct {
	// Deployment is the one that Crossplane created, unchanged.
	Deployment *appsv1.Deployment
	// Root holds the unpacked image.
	Root string
	// Image is the image's configuration.
	Image v1.Config

	controlPlane *ControlPlane
	kubeconfig   []byte
}

// PullProvider waits for the Deployment of the only provider, and unpacks its image.
func (c *ControlPlane) PullProvider(ctx context.Context) (*Pod, error) {
	p := &Pod{controlPlane: c}
	if err := stack.Retry(ctx, startTimeout, func() error { return p.findDeployment(ctx) }); err != nil {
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
	if err := p.controlPlane.Client().List(ctx, &list, client.InNamespace(Namespace)); err != nil {
		return err
	}
	for _, d := range list.Items {
		// With safe-start it has no replica until a kind is activated.
		if d.Spec.Template.Labels["pkg.crossplane.io/provider"] != "" && *d.Spec.Replicas > 0 {
			p.Deployment = &d
			return nil
		}
	}
	providers, err := p.controlPlane.stack.Run(ctx, p.controlPlane.Kubeconfig(), "kubectl", "get", "providers", "-o=jsonpath={.items[*].status.conditions}")
	if err != nil {
		return err
	}
	return errors.Errorf("cannot find a provider's Deployment; the providers say %s", providers)
}

// Container returns the provider's container.
func (p *Pod) Container() corev1.Container { return p.Deployment.Spec.Template.Spec.Containers[0] }

// Kubeconfig returns a kubeconfig for the pod's service account.
func (p *Pod) Kubeconfig() []byte { return p.kubeconfig }

// Start runs the image's entry point with extra environment variables, and marks the
// Deployment Available. It runs inside the image, as Confine describes, unless
// CanConfine fails; then it is an ordinary process with the image's programs.
func (p *Pod) Start(ctx context.Context, env ...string) (*stack.Provider, error) {
	provider, err := p.controlPlane.stack.NewProvider(ctx, p.controlPlane.Cluster, stack.ProviderOptions{Kubeconfig: p.kubeconfig})
	if err != nil {
		return nil, err
	}
	spec := &provider.Spec
	// The stack's flags move the listeners to loopback. Leader election is off because on a
	// busy machine the provider can lose its lease and exit, and nothing here restarts it.
	spec.Args = slices.Concat(p.Container().Args, spec.Args, []string{"--leader-election=false"})
	if CanConfine(ctx) != nil {
		spec.Path = filepath.Join(p.Root, p.Image.Entrypoint[0])
		spec.Env = slices.Concat(spec.Env, p.containerEnv(), []string{"PATH=" + filepath.Dir(spec.Path)})
	} else if err := p.runInImage(ctx, spec); err != nil {
		return nil, errors.Wrap(err, "cannot prepare the pod's files")
	}
	spec.Env = append(spec.Env, env...)
	return provider, p.run(ctx, provider)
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

// run starts the provider, waits for its probes to pass, and marks the Deployment Available.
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
	return errors.Wrap(p.controlPlane.Client().Status().Patch(ctx, available, client.MergeFrom(p.Deployment)), "cannot report the Deployment available")
}
