// Package providerpackage embeds the Crossplane package's CRDs, so that a
// binary always carries the definitions that it was built for.
package providerpackage

import "embed"

// CRDs holds one definition a file, in the folder crds.
//
//go:embed crds/*.yaml
var CRDs embed.FS
