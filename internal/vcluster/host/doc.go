// Package host reads and repairs a virtual cluster through the API server of its host cluster.
//
// An object counts as missing only if the API server itself says so, never after a proxy's 404 or a
// 403. Namespaces and volume claims are offered for deletion only if they carry the owner mark,
// and every delete has a UID precondition.
package host
