// Package helmrelease decodes the Secrets in which Helm stores the revisions of a release, and the
// owner mark and metadata that the provider keeps in a revision's values. It talks to no server,
// limits the size of what it decompresses, and never quotes a value in an error.
package helmrelease
