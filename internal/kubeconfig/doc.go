// Package kubeconfig loads kubeconfigs safely and merges them. All of the provider's REST configs
// that come from a kubeconfig are built here.
//
// Whatever a kubeconfig says, the package never runs a program, reads a file, opens a connection or
// falls back to the pod's identity. Its errors name entries and fields but never hold a credential.
// Equal input gives equal bytes.
package kubeconfig
