// Package cli changes virtual clusters by running the vcluster CLI and helm. It never reads their
// state, because the CLI reports an unreachable host as an empty one; package host does that.
//
// Each command runs in a private folder with a fixed environment, has telemetry and update checks
// off, and leaves no process or file behind. Values are passed in files, and no argument can be
// mistaken for a flag. The CLI is never asked to create or delete a namespace.
package cli
