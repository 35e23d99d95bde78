// Package helmrelease reads the Secrets in which Helm stores a release.
package helmrelease
