// Command demo applies examples/*.yaml on the local stack, and exits 0 only if
// it could read the result from the clusters. It says what was simulated.
// Gardener comes last, because it takes longer to compile than all the rest.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// exitInterrupted is what a shell reports for a program that Ctrl-C has ended.
const exitInterrupted = 130

func main() {
	var o options
	flag.BoolVar(&o.stay, "stay", false, "keep running until interrupted")
	flag.BoolVar(&o.noGardener, "no-gardener", false, "leave out Gardener and the examples that need it")
	flag.Parse()
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && interrupted {
		fmt.Fprintln(os.Stderr, "\nThe demo was interrupted, and has stopped its servers.")
		os.Exit(exitInterrupted)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}
