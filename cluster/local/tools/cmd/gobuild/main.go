// Command gobuild is go build with progress. make demo compiles the demo with it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/providerclusters/provider-clusters/cluster/local/tools/gobuild"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: gobuild NAME FOLDER ABSOLUTE-OUTPUT-PATH")
		os.Exit(2)
	}
	b := gobuild.Build{Name: os.Args[1], Dir: os.Args[2], Output: os.Args[3]}
	b.Flags, b.Env = gobuild.QuickSettings()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.Run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
