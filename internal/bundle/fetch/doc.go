// Package fetch gets files, OCI artifacts and Helm charts for bundles, in the background and within limits of time and size.
//
// It guarantees that:
//   - Session.Get never waits for the network, and a source that hangs holds only a few slots of its own namespace and host.
//   - Sessions with the same origin and credential share one download. None gets what another fetched with another credential.
//   - A request with a Pin and no Refresh gets exactly that content or an error. Every digest that is known is checked.
//   - A credential goes only to its origin's scheme, host and port, and to the token service that a registry there names.
//   - No connection is made to a link-local address unless Options allows it, and none in plain HTTP unless the Origin does.
//   - An error has the same text on every retry, and holds no credential, query string or error page.
//
// It unpacks no archive. That is left to the render child, whose memory is limited.
package fetch
