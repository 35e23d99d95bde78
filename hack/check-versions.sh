#!/usr/bin/env bash
# Fails if two modules require different versions of a dependency, since
# everything above that dependency would then be compiled twice. Gardener needs
# newer versions of some small libraries, so for its module only the dependencies that
# are slow to compile must match.
set -euo pipefail
cd "$(dirname "$0")/.."

awk '
	FILENAME ~ /garden/ && $1 !~ /^(k8s\.io|sigs\.k8s\.io|golang\.org)\// { next }
	$1 ~ /\./ && $2 ~ /^v[0-9]/ {
		if ($1 in version && version[$1] != $2) {
			printf "%s is %s in %s, but %s in %s\n", $1, version[$1], file[$1], $2, FILENAME
			failed = 1
		}
		version[$1] = $2
		file[$1] = FILENAME
	}
	END { exit failed }
' go.mod cluster/go.mod cluster/garden/go.mod
