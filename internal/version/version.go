// Package version reports this build's version, so that --version and the User-Agent of requests agree.
package version

import "runtime/debug"

// release is set at link time with -X.
var release string

// String returns the version set at link time, else the module's, else "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// UserAgent returns the User-Agent of the provider's requests.
func UserAgent() string {
	return "provider-clusters/" + String()
}
