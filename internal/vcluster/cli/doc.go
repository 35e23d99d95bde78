// Package cli runs the vcluster CLI and helm.
//
// A call sees only a folder of its own and a fixed environment, never has
// telemetry or update checks on, and leaves no process or file behind. Values
// travel in files, no argument can turn into a flag, and the CLI is never
// allowed to create or delete a namespace.
package cli
