// Package bundle is the engine that keeps a set of rendered objects applied on one cluster. It guarantees that:
//
//   - An object is in the saved inventory before it is created.
//   - An object is written only if its render has changed or someone else has changed it.
//   - An object is deleted only if the live object carries this bundle's owner mark. The exceptions are an aggregated
//     ClusterRole that Kubernetes recreates just after the bundle has deleted it, and what a Helm release that it takes over has left.
//   - A reconcile never waits for the cluster to act. It reports what is pending and asks to be requeued.
//
// An Engine serves one reconcile, in three steps. The differ (diff.go) decides what each rendered object needs,
// the applier (applier.go) writes it, and the pruner (prune.go) removes what has left the render. Their decisions
// are in object.go, waves.go, prune_decision.go and prune_budget.go, and need no server.
// A chart's hooks run between those steps (releases.go, hooks.go). For the commands, Preview and Inspect
// take the same decisions and write nothing (preview.go, inspect.go).
//
// The package knows nothing of Crossplane or of the ManifestBundle resource. It reaches the cluster through
// Cluster, saves through Store and reports through Recorder, so a command can run it as a controller does.
package bundle
