// Command tool prints the path of each named program of the local stack, and
// installs or builds it on first use.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: tool etcd|kube-apiserver|kube-controller-manager|kubectl|helm|helm4|kustomize|golangci-lint|garden|crossplane|crossplane-core|provider ...")
		os.Exit(2)
	}
	for _, name := range os.Args[1:] {
		path, err := find(context.Background(), name)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

func find(ctx context.Context, name string) (string, error) {
	switch name {
	case "garden":
		return tools.Garden(ctx)
	case "crossplane":
		return tools.CrossplaneCLI(ctx)
	case "crossplane-core":
		files, err := tools.Crossplane(ctx)
		return files.Core, err
	case "provider":
		return tools.Build(ctx, "cmd/provider")
	default:
		return tools.Path(ctx, name)
	}
}
