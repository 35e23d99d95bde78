// Package host reads and repairs a virtual cluster through the API of its host cluster.
package host
