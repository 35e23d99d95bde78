package stack

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// ProviderAgent is the prefix of the provider's user agent.
const ProviderAgent = "provider-clusters/"

// ProviderOptions configure a provider. The zero value leaves every flag
// at its default, apart from the two listening addresses.
type ProviderOptions struct {
	// Flags and Env ("NAME=value") come last, so they override the stack's.
	Flags, Env []string
	// Kubeconfig replaces the default one, which has only the rights that Crossplane grants.
	Kubeconfig []byte
	// Race selects the build with the race detector, which needs a C compiler.
	Race bool
	// Commit, a full hash, selects the provider of that commit instead of the checkout's.
	Commit string
}

// A Provider is the checkout's cmd/provider, run against a control plane.
type Provider struct {
	// HealthURL and MetricsURL have no path, and stay the same after a restart.
	HealthURL, MetricsURL string
	// TempDir is the provider's TMPDIR, where a test can look for leftover files.
	TempDir string
	// Race says that it is built with the race detector.
	Race bool
	// Spec describes the process that the next Start runs.
	Spec process.Spec

	stack *Stack
	run   atomic.Pointer[process.Process]
}

// A cachedBuild runs a build once per process, unless it fails.
type cachedBuild struct {
	build func(ctx context.Context, dir string) (string, error)

	mu   sync.Mutex
	path string
}

var (
	plainBuild = cachedBuild{build: tools.Build}
	raceBuild  = cachedBuild{build: tools.BuildRace}
)

func (b *cachedBuild) provider(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.path == "" {
		path, err := b.build(ctx, "cmd/provider")
		if err != nil {
			return "", err
		}
		b.path = path
	}
	return b.path, nil
}

// BuildProvider compiles cmd/provider, once, and returns the binary's path.
func BuildProvider(ctx context.Context) (string, error) { return plainBuild.provider(ctx) }

// Build is BuildProvider for the build that the options select.
func (o ProviderOptions) Build(ctx context.Context) (string, error) {
	if o.Commit != "" {
		return tools.ProviderAt(ctx, o.Commit)
	}
	if o.Race {
		return raceBuild.provider(ctx)
	}
	return BuildProvider(ctx)
}

// NewProvider returns a provider that is not started yet.
func (s *Stack) NewProvider(ctx context.Context, controlPlane *Cluster, o ProviderOptions) (*Provider, error) {
	path, err := o.Build(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := s.providerFiles(ctx, controlPlane, o.Kubeconfig)
	if err != nil {
		return nil, err
	}
	health, err := process.ReserveAddress()
	if err != nil {
		return nil, err
	}
	metrics, err := process.ReserveAddress()
	if err != nil {
		return nil, err
	}
	p := &Provider{HealthURL: "http://" + health.String(), MetricsURL: "http://" + metrics.String(), Race: o.Race && o.Commit == "", stack: s}
	if p.TempDir, err = s.NewDir("provider-tmp"); err != nil {
		return nil, err
	}
	p.Spec = process.Spec{
		Path: path,
		Log:  filepath.Join(dir, "provider.log"),
		Args: append([]string{"--health-probe-bind-address=" + health.String(), "--metrics-bind-address=" + metrics.String()}, o.Flags...),
		Env: append([]string{
			"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "HOME=" + dir, "TMPDIR=" + p.TempDir, "PATH=/usr/bin:/bin",
		}, o.Env...),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.providers = append(s.providers, p)
	return p, nil
}

// Providers returns every provider that NewProvider has returned, running or not.
func (s *Stack) Providers() []*Provider {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.providers)
}

// providerFiles creates the provider's home folder with its
// kubeconfig. If kubeconfig is nil, it sets up the default user.
func (s *Stack) providerFiles(ctx context.Context, controlPlane *Cluster, kubeconfig []byte) (string, error) {
	if kubeconfig == nil {
		if err := controlPlane.Apply(ctx, "", providerRBAC); err != nil {
			return "", err
		}
		kubeconfig = controlPlane.CertKubeconfig(pki.Year, providerUser)
	}
	dir, err := s.NewDir("provider")
	if err != nil {
		return "", err
	}
	return dir, WriteFiles(dir, map[string][]byte{"kubeconfig": kubeconfig})
}

// Start runs the provider and waits until it reports ready.
func (p *Provider) Start(ctx context.Context) error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.Process().Await(ctx, process.AnswersOK(http.DefaultClient, p.HealthURL+"/readyz"))
}

// Launch runs the provider without waiting for it.
func (p *Provider) Launch() error {
	if p.Process().Running() {
		return errors.New("cannot start the provider: it is running")
	}
	run, err := p.stack.Start(p.Spec)
	if err != nil {
		return err
	}
	p.run.Store(run)
	return nil
}

// Process returns its latest run, or nil before the first.
func (p *Provider) Process() *process.Process { return p.run.Load() }

// PID returns the process ID of its latest run.
func (p *Provider) PID() int { return p.Process().PID() }

// Kill sends SIGKILL and waits for the process to exit. Any goroutine may call it.
func (p *Provider) Kill() { p.Process().Kill() }

// Log returns the output of all its runs. It panics if the provider has run and its
// log cannot be read, because an empty log would pass every search for a leak or a race.
func (p *Provider) Log() string {
	launched := p.Process() != nil
	log, err := os.ReadFile(p.Spec.Log)
	if err != nil && launched {
		panic(err)
	}
	return string(log)
}
