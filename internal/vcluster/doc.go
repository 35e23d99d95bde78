// Package vcluster writes virtual clusters with the vcluster CLI and reads
// them with the Kubernetes API, because the CLI reports an unreachable host as
// an empty one.
//
// A call sees only a folder of its own and a fixed environment, never has
// telemetry or update checks on, and leaves no process or file behind. Values
// travel in files, no argument can turn into a flag, and the CLI is never
// allowed to create or delete a namespace.
package vcluster
