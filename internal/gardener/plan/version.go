package plan

import (
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
)

// versionMatches reports whether live equals desired, or completes a short desired version such as 1.34.
func versionMatches(live, desired string) bool {
	return live == desired || strings.Count(desired, ".") < 2 && strings.HasPrefix(live, desired+".")
}

// olderThan is false if either version does not parse, which leaves it to Gardener to validate.
func olderThan(a, b string) bool {
	x, errA := semver.NewVersion(a)
	y, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && x.LessThan(y)
}

// versionToSend treats desired as a minimum, and returns live if live satisfies it.
// Sending live also stops Gardener from resolving a short version to a newer patch.
func versionToSend(desired, live string) string {
	if versionMatches(live, desired) || olderThan(desired, live) {
		return live
	}
	return desired
}

// isDowngrade reports whether the user has lowered the version below the live one.
// It is false if maintenance has only upgraded the Shoot past the desired version.
func isDowngrade(previous, desired, live string) bool {
	lowered := olderThan(desired, previous) && !versionMatches(previous, desired)
	belowLive := olderThan(desired, live) && !versionMatches(live, desired)
	return lowered && belowLive
}

// resolveKubernetesVersion sets the version to send in target, which is a Shoot's spec or one of its pools. It rejects a downgrade.
func resolveKubernetesVersion(target, previous, live Object) error {
	const path = "kubernetes.version"
	desired, running := stringAt(target, path), stringAt(live, path)
	if desired == "" {
		return nil
	}
	if isDowngrade(stringAt(previous, path), desired, running) {
		return errors.Errorf("cannot downgrade Kubernetes from %s to %s: Gardener only upgrades, so set the version back to %s",
			running, desired, stringAt(previous, path))
	}
	setAt(target, path, versionToSend(desired, running))
	return nil
}

// resolveImageVersion sets the machine image version to send in pool. It rolls an image back only if the user lowered the version.
func resolveImageVersion(pool, previous, live Object) {
	const name, version = "machine.image.name", "machine.image.version"
	desired, running := stringAt(pool, version), stringAt(live, version)
	switch {
	case live == nil || stringAt(pool, name) == "":
	case stringAt(pool, name) != stringAt(live, name):
		// Send even an empty version, or the new image would inherit the old image's version.
		setAt(pool, version, desired)
	case desired != "" && !isDowngrade(stringAt(previous, version), desired, running):
		setAt(pool, version, versionToSend(desired, running))
	}
}
