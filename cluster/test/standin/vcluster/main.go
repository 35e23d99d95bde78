// Command vcluster is a stand-in for the vcluster CLI 0.36.1, for tests and the demo only. It runs the real helm against
// a real API server, with the chart of package chart. It reproduces the real CLI's surprising behaviour on purpose, and
// e2e/vcluster's contract tests check both programs for it. It never contacts vcluster's chart repository.
//
// If its file is named like vcluster-0.32.3, it reports that version.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An invocation is one run of a command on one virtual cluster.
type invocation struct {
	name, namespace, context string
	host                     client.Client
}

// A command declares its flags and returns what runs once they are parsed.
type command func(*pflag.FlagSet) func(context.Context, *invocation) error

var commands = map[string]command{"create": create, "list": list, "pause": pause, "resume": resume, "delete": remove}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
		logf(os.Stderr, "fatal", "%v", err)
		os.Exit(1)
	}
}

func version() string {
	if claimed, ok := strings.CutPrefix(filepath.Base(os.Args[0]), "vcluster-"); ok {
		return claimed
	}
	return "0.36.1"
}

func run(ctx context.Context, args []string) error {
	if err := os.MkdirAll(filepath.Join(os.Getenv("HOME"), ".vcluster"), 0o700); err != nil {
		return err
	}
	if len(args) == 0 || args[0] == "--version" || args[0] == "version" {
		fmt.Println("vcluster version", version(), "(stand-in)")
		return nil
	}
	declare, ok := commands[args[0]]
	if !ok {
		return errors.Errorf("unknown command %q for \"vcluster\"", args[0])
	}
	var in invocation
	flags := pflag.NewFlagSet(args[0], pflag.ContinueOnError)
	flags.StringVarP(&in.namespace, "namespace", "n", "", "")
	flags.StringVar(&in.context, "context", "", "")
	flags.String("driver", "helm", "")
	action := declare(flags)
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if in.name = flags.Arg(0); in.name == "" && args[0] != "list" {
		return errors.New("please specify a name")
	}
	var err error
	if in.host, err = connect(in.context); err != nil {
		return err
	}
	return action(ctx, &in)
}

func connect(context string) (client.Client, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides).ClientConfig()
	if err != nil {
		return nil, errors.Wrap(err, "cannot load the kubeconfig")
	}
	config.WarningHandler, config.QPS = rest.NoWarnings{}, -1
	return client.New(config, client.Options{})
}

func (in *invocation) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: in.namespace, Name: name}
}

// helm runs helm. As in the real CLI, an error repeats the whole command line.
func (in *invocation) helm(ctx context.Context, args ...string) error {
	args = append(args, "--namespace", in.namespace, "--kubeconfig", os.Getenv("KUBECONFIG"), "--kube-context", in.context)
	if output, err := exec.CommandContext(ctx, "helm", args...).CombinedOutput(); err != nil {
		return errors.Errorf("error executing helm %s: %s", strings.Join(args, " "), cmp.Or(string(output), err.Error()))
	}
	return nil
}

// logf prints a timestamp and colour codes even if the output is no terminal, as the real CLI does.
func logf(to *os.File, level, format string, args ...any) {
	_, _ = fmt.Fprintf(to, "\x1b[0;1;37m%s \x1b[0m\x1b[0;1;31m%s \x1b[0m%s\n", time.Now().Format(time.TimeOnly), level, fmt.Sprintf(format, args...))
}
