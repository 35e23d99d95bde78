#!/usr/bin/env bash
# Regenerates the API's code, CRDs and reference, and fails if that changed anything.
set -euo pipefail
cd "$(dirname "$0")/.."

before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
cp -R apis package/crds docs/api.md "$before"

go generate ./apis
if ! { diff -ru "$before/apis" apis && diff -ru "$before/crds" package/crds && diff -u "$before/api.md" docs/api.md; }; then
	echo "Generated files were out of date. They are regenerated now: commit them." >&2
	exit 1
fi
