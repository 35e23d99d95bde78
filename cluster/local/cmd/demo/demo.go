package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// A backend is the demo's code for Gardener, Rancher or vcluster. Its resources are in examples/*.yaml.
type backend struct {
	// simulated says in a sentence what is not real about it.
	simulated string
	// start runs before the provider does. It starts the backend, creates the
	// Secrets that its examples name, and may add to d.providerOptions.
	start func(ctx context.Context, d *demo) error
	// verify runs once every resource is Ready, and reads the result as a user would.
	verify func(ctx context.Context, d *demo) error
}

// backends is filled by an init function in each backend's file.
var backends []backend

type demo struct {
	stack           *stack.Stack
	control         *stack.Cluster
	providerOptions stack.ProviderOptions
	provider        *stack.Provider
	// kubeconfigs holds the lines that --stay prints, each "description: path".
	kubeconfigs []string
}

func run(ctx context.Context, stay bool) error {
	heading("Starting the control plane")
	s, err := stack.Start(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	d := &demo{stack: s}
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.runExamples(ctx, stay); err != nil {
		return errors.Errorf("%v\nThe provider's log ends:\n%s", err, process.Tail(d.provider.Log(), 15))
	}
	return nil
}

func (d *demo) start(ctx context.Context) error {
	both, bothCtx := errgroup.WithContext(ctx)
	both.Go(func() error {
		_, err := stack.BuildProvider(bothCtx)
		return err
	})
	both.Go(func() (err error) {
		if d.control, err = d.stack.StartControlPlane(bothCtx); err != nil {
			return err
		}
		return d.control.Apply(bothCtx, "", "{kind: Namespace, metadata: {name: crossplane-system}}")
	})
	err := both.Wait()
	if err != nil {
		return err
	}
	for _, b := range backends {
		if err := b.start(ctx, d); err != nil {
			return err
		}
	}
	heading("Starting the provider")
	if d.provider, err = d.stack.NewProvider(ctx, d.control, d.providerOptions); err != nil {
		return err
	}
	return d.provider.Start(ctx)
}

// runExamples applies the examples and verifies the result. It then deletes them, unless stay is set.
func (d *demo) runExamples(ctx context.Context, stay bool) error {
	heading("Applying the examples")
	examples := filepath.Join(d.stack.Root, "examples")
	if _, err := d.kubectl(ctx, d.control.Kubeconfig(), "apply", "--filename", examples); err != nil {
		return err
	}
	if err := d.printProgress(ctx, allReady); err != nil {
		return err
	}
	for _, b := range backends {
		if err := b.verify(ctx, d); err != nil {
			return err
		}
	}
	if err := installChart(ctx, d); err != nil {
		return err
	}
	if err := rollBackBadRevision(ctx, d); err != nil {
		return err
	}
	if stay {
		printSimulated()
		return d.stay(ctx)
	}
	heading("Deleting the examples")
	if err := d.deleteExamples(ctx, examples); err != nil {
		return err
	}
	printSimulated()
	fmt.Println("\nThe demo passed. \"make dev\" runs it again and stays up.")
	return nil
}

// deleteExamples deletes the bundles first, so that they clean up while their clusters still run.
// The sets go before them, as a set would make its bundles again.
func (d *demo) deleteExamples(ctx context.Context, examples string) error {
	if err := d.onControlPlane(ctx,
		[]string{"delete", "manifestbundlesets", "--all", "--timeout=" + waitTimeout.String()},
		[]string{"delete", "manifestbundles", "--all", "--timeout=" + waitTimeout.String()},
		[]string{"delete", "--filename", examples, "--ignore-not-found", "--wait=false"},
	); err != nil {
		return err
	}
	return d.printProgress(ctx, allGone)
}

func printSimulated() {
	heading("What was simulated")
	fmt.Println("  The provider and every API server were real. The clusters have no nodes, so no pod ran.")
	for _, b := range backends {
		fmt.Println("  " + b.simulated)
	}
}

// stay tells the user how to reach the clusters, and blocks until the demo is interrupted.
func (d *demo) stay(ctx context.Context) error {
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return err
	}
	heading("Running until you press Ctrl-C. In another terminal:")
	fmt.Printf("  export KUBECONFIG=%s\n  export PATH=\"$PATH:%s\"\n  kubectl get managed\n\n", d.control.KubeconfigPath(), filepath.Dir(kubectl))
	for _, line := range append(d.kubeconfigs, "The provider's log: "+d.provider.Spec.Log) {
		fmt.Println("  " + line)
	}
	if err := d.provider.Process().Wait(ctx); ctx.Err() == nil {
		return errors.Errorf("the provider has ended: %v", err)
	}
	return nil
}

// saveKubeconfig writes a kubeconfig to a file, whose path --stay prints.
func (d *demo) saveKubeconfig(what, file string, kubeconfig []byte) error {
	d.kubeconfigs = append(d.kubeconfigs, what+": "+filepath.Join(d.stack.Dir, file))
	return stack.WriteFiles(d.stack.Dir, map[string][]byte{file: kubeconfig})
}

// putSecret creates a Secret with one key on the control plane.
func (d *demo) putSecret(ctx context.Context, namespace, name, key string, value []byte) error {
	return d.control.Apply(ctx, namespace, fmt.Sprintf("{kind: Secret, metadata: {name: %s}, stringData: {%q: %q}}", name, key, value))
}

// publishedKubeconfig returns the kubeconfig in a connection secret of the examples.
func (d *demo) publishedKubeconfig(ctx context.Context, name string) ([]byte, error) {
	secret := &corev1.Secret{}
	err := d.control.Client().Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: name}, secret)
	return secret.Data["kubeconfig"], errors.Wrapf(err, "cannot read Secret %s", name)
}

// kubectl runs kubectl, prints the command and its output, and returns the output.
func (d *demo) kubectl(ctx context.Context, kubeconfig []byte, args ...string) (string, error) {
	fmt.Println("  $ kubectl", strings.NewReplacer(d.stack.Dir+"/", "", d.stack.Root+"/", "").Replace(strings.Join(args, " ")))
	out, err := d.stack.Run(ctx, kubeconfig, "kubectl", args...)
	for line := range strings.Lines(out) {
		fmt.Println("  " + strings.TrimRight(line, "\n"))
	}
	return out, err
}

// onControlPlane runs kubectl with each list of arguments, until one fails.
func (d *demo) onControlPlane(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := d.kubectl(ctx, d.control.Kubeconfig(), args...); err != nil {
			return err
		}
	}
	return nil
}

func heading(text string) { fmt.Printf("\n==> %s\n", text) }
