package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
)

type options struct{ stay, noGardener bool }

// A step shows one thing, and returns an error unless it could read the result as a user would.
type step func(ctx context.Context, d *demo) error

// steps returns the steps in order. Each builds on the clusters of those before it.
func (o options) steps() []step {
	steps := []step{createVirtualCluster, installChart, createRancherCluster, rollBackBadRevision}
	if o.noGardener {
		return steps
	}
	return append(steps, createShoot)
}

type demo struct {
	options

	stack    *stack.Stack
	control  *stack.Cluster
	provider *stack.Provider
	// applied holds the files that applyExamples has applied, as arguments of kubectl.
	applied []string
	// simulated holds a sentence for each backend on what is not real about it.
	simulated []string
	// kubeconfigs holds the lines that --stay prints, each "description: path".
	kubeconfigs []string
	// shown holds the state that printProgress last printed for each resource.
	shown map[string]string
}

func run(ctx context.Context, o options) error {
	heading("Building the provider")
	flags, err := buildPrograms(ctx)
	if err != nil {
		return err
	}
	heading("Starting the control plane and the provider")
	s, err := stack.Start(ctx, stack.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	d := &demo{options: o, stack: s}
	if err := d.start(ctx, flags); err != nil {
		return err
	}
	if err := d.runSteps(ctx); err != nil {
		return errors.Errorf("%v\nThe provider's log ends:\n%s", err, process.Tail(d.provider.Log(), 15))
	}
	return nil
}

// buildPrograms gets the provider and the programs that it runs, and returns the flags that name those.
// It gets one at a time, so that their progress does not mix.
func buildPrograms(ctx context.Context) ([]string, error) {
	if _, err := stack.BuildProvider(ctx); err != nil {
		return nil, err
	}
	vcluster, err := standin.ChooseCLI(ctx)
	if err != nil {
		return nil, err
	}
	helm, err := tools.Path(ctx, "helm")
	return []string{"--vcluster-binary=" + vcluster, "--helm-binary=" + helm}, err
}

func (d *demo) start(ctx context.Context, flags []string) (err error) {
	if d.control, err = d.stack.StartControlPlane(ctx); err != nil {
		return err
	}
	if d.provider, err = d.stack.NewProvider(ctx, d.control, stack.ProviderOptions{Flags: flags}); err != nil {
		return err
	}
	return d.provider.Start(ctx)
}

// runSteps runs every step. It then deletes the examples, unless stay is set.
func (d *demo) runSteps(ctx context.Context) error {
	for _, run := range d.steps() {
		if err := run(ctx, d); err != nil {
			return err
		}
	}
	if d.stay {
		d.printSimulated()
		return d.stayUp(ctx)
	}
	if err := d.deleteExamples(ctx); err != nil {
		return err
	}
	d.printSimulated()
	again := "make dev"
	if d.noGardener {
		again += " GARDENER=no"
	}
	fmt.Printf("\nThe demo passed. %q runs it again and stays up.\n", again)
	return nil
}

// applyExamples applies files in examples/, and waits until every resource is Ready.
func (d *demo) applyExamples(ctx context.Context, files ...string) error {
	var args []string
	for _, file := range files {
		args = append(args, "-f", filepath.Join(d.stack.Root, "examples", file))
	}
	d.applied = append(d.applied, args...)
	if err := d.onControlPlane(ctx, append([]string{"apply"}, args...)); err != nil {
		return err
	}
	return d.printProgress(ctx, allReady)
}

// deleteExamples deletes the bundles first, so that they clean up while their clusters still run.
// The sets go before them, as a set would make its bundles again.
func (d *demo) deleteExamples(ctx context.Context) error {
	heading("Deleting the examples")
	if err := d.onControlPlane(ctx,
		[]string{"delete", "manifestbundlesets", "--all", "--timeout=" + waitTimeout.String()},
		[]string{"delete", "manifestbundles", "--all", "--timeout=" + waitTimeout.String()},
		append([]string{"delete", "--ignore-not-found", "--wait=false"}, d.applied...),
	); err != nil {
		return err
	}
	return d.printProgress(ctx, allGone)
}

func (d *demo) printSimulated() {
	heading("What was simulated")
	fmt.Println("  The provider and every API server were real. The clusters have no nodes, so no pod ran.")
	for _, sentence := range d.simulated {
		fmt.Println("  " + sentence)
	}
	if d.noGardener {
		fmt.Println("  Gardener was left out, and with it the Shoot and the merged kubeconfig.")
	}
}

// stayUp tells the user how to reach the clusters, and blocks until the demo is interrupted.
func (d *demo) stayUp(ctx context.Context) error {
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

// savedKubeconfig returns the kubeconfig that an earlier step has saved for a cluster.
func (d *demo) savedKubeconfig(cluster string) ([]byte, error) {
	kubeconfig, err := os.ReadFile(filepath.Join(d.stack.Dir, cluster+".kubeconfig"))
	return kubeconfig, errors.Wrapf(err, "cannot read the kubeconfig of %s", cluster)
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

// expect reads a field with kubectl get, and returns an error unless it has the value that the example should give.
func (d *demo) expect(ctx context.Context, kubeconfig []byte, field, want string, object ...string) error {
	got, err := d.kubectl(ctx, kubeconfig, slices.Concat([]string{"get"}, object, []string{"--output=jsonpath={." + field + "}"})...)
	if err == nil && got != want {
		return errors.Errorf("%s is %q, but the example should give %q", field, got, want)
	}
	return err
}

// proven reports what a step has checked.
func proven(text string) { fmt.Println("  Proven:", text) }

func heading(text string) { fmt.Printf("\n==> %s\n", text) }
