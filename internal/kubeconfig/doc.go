// Package kubeconfig is the only way from bytes to a REST config, and merges
// kubeconfigs into one.
//
// It never runs a program, reads a file, opens a connection or falls back to
// the pod's identity, whatever a kubeconfig says. Its errors name entries and
// fields but never hold a credential. Equal input gives equal bytes.
package kubeconfig
