package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerclusters/provider-clusters/cmd/provider/live"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/cmd/provider/report"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/engines"
)

// The exit codes of diff and tree are those of kubectl diff.
const (
	exitChanges = 1
	exitError   = 2
)

// An exitStatus ends the program with a code, and prints nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// liveFlags are those of the commands that read a control plane.
type liveFlags struct {
	Namespace  string `short:"n" help:"Namespace on the control plane. Default: that of the kubeconfig's context."`
	Output     string `short:"o" enum:"text,json" default:"text" help:"Format: text or json."`
	Kubeconfig string `placeholder:"FILE" help:"Kubeconfig of the control plane. Default: KUBECONFIG, or ~/.kube/config."`
	Context    string `help:"Context of that kubeconfig. Default: its current one."`

	Timeout        time.Duration `default:"2m" help:"Time limit for each bundle."`
	ControlPlaneID string        `env:"CONTROL_PLANE_ID" help:"The provider's --control-plane-id. Default: the one on the cluster's connection secret, or default."`

	AllowLinkLocalSources bool `env:"ALLOW_LINK_LOCAL_SOURCES" help:"Let bundles download from link-local addresses, where clouds serve a node's credentials."`
}

func (f *liveFlags) open(ctx context.Context, renderer *render.Renderer) (*live.ControlPlane, error) {
	if f.Timeout <= 0 {
		return nil, errors.New("--timeout must be above zero")
	}
	// Standard error is for notes and errors alone, and the libraries' logs are not redacted.
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.Context}
	overrides.Context.Namespace = f.Namespace
	config, namespace, err := controlPlaneConfig(f.Kubeconfig, overrides)
	if err != nil {
		return nil, err
	}
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return live.Open(ctx, live.Options{
		Config: config, Namespace: namespace, ExplicitNamespace: f.Namespace != "", ControlPlaneID: f.ControlPlaneID,
		Timeout: f.Timeout, Fetch: fetch.Options{AllowLinkLocal: f.AllowLinkLocalSources}, Renderer: renderer,
	})
}

// print writes a result to standard output, and each of its errors to standard error.
func (f *liveFlags) print(command *kong.Context, result interface{ Text(colour bool) string }, failures []string) (err error) {
	var text string
	if f.Output == "json" {
		text, err = report.JSON(result)
	} else {
		text = result.Text(wantsColour(command.Stdout))
	}
	if err == nil {
		_, err = io.WriteString(command.Stdout, text)
	}
	if err != nil {
		return errors.Wrap(err, "cannot print the result")
	}
	for _, failure := range failures {
		command.Errorf("%s", failure)
	}
	if len(failures) > 0 {
		return exitStatus(exitError)
	}
	return nil
}

func wantsColour(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" //nolint:gosec // A descriptor fits an int.
}

// diffCommand holds the arguments of provider diff.
type diffCommand struct {
	liveFlags

	Files []string `arg:"" name:"file" help:"Files or folders with bundles, sets, ConfigMaps and Secrets; - is standard input."`
}

// Run prints what applying the files would change on the target clusters.
func (c *diffCommand) Run(command *kong.Context) error {
	ctx, renderer := context.Background(), engines.NewRenderer()
	files, err := manifests.Read(c.Files)
	if err != nil {
		return err
	}
	catalog, err := manifests.Parse(ctx, renderer, files)
	if err != nil {
		return err
	}
	plane, err := c.open(ctx, renderer)
	if err != nil {
		return err
	}
	diff, err := plane.Diff(ctx, catalog)
	if err != nil {
		return err
	}
	printNotes(command, diff.AllNotes())
	if err := c.print(command, diff, diff.Errors()); err != nil || !diff.HasChanges() {
		return err
	}
	return exitStatus(exitChanges)
}

// treeCommand holds the arguments of provider tree.
type treeCommand struct {
	liveFlags

	Resource []string `arg:"" name:"kind/name" help:"A bundle or a set, such as manifestbundle/web or set/addons."`
}

// Run prints a bundle's objects or a set's clusters.
func (c *treeCommand) Run(command *kong.Context) error {
	ctx := context.Background()
	kind, name, err := live.ParseResource(c.Resource)
	if err != nil {
		return err
	}
	plane, err := c.open(ctx, engines.NewRenderer())
	if err != nil {
		return err
	}
	tree, err := plane.Tree(ctx, kind, name)
	if err != nil {
		return err
	}
	if tree.Error != "" {
		return c.print(command, tree, []string{report.Plain(tree.Error)})
	}
	return c.print(command, tree, nil)
}
