package render

import (
	"os"
	"runtime/debug"
)

// maxStack makes endless recursion crash the child long before it reaches its memory limit.
const maxStack = 16 << 20

// The values of childEnvVar. A child with engines starts later, from Register.
const (
	plainChild       = "1"
	childWithEngines = "engines"
)

func isChild(mode string) bool { return os.Getenv(childEnvVar) == mode }

// init turns the process into a render child if its parent set childEnvVar. It then never returns.
//
// This runs from init and not from main for speed. Before main, Go would also initialize client-go,
// controller-runtime and the rest, which about doubles the CPU time of the child's start and
// uses several MiB of its memory budget. Users wait for that start on nearly every edit, because a
// child exits after idleTimeout and is not reused after a large render.
//
// The saving depends on this package not importing those libraries, even indirectly.
// TestChildSkipsClientInitialization in cluster/test/e2e/render checks that.
func init() {
	if isChild(plainChild) {
		serveForever()
	}
}

func serveForever() {
	debug.SetMaxStack(maxStack)
	// The goroutine that runs init is locked to its thread, which makes it slow to schedule.
	go serveParent()
	select {}
}

// serveParent handles render requests until the parent closes the pipe, and then exits.
func serveParent() {
	parent := newConn(os.Stdin, os.Stdout)
	os.Stdout = os.Stderr // What a library prints must not reach the pipe.
	for parent.serveRequest() == nil {
		continue
	}
	os.Exit(0)
}
