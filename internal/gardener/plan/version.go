package plan

import (
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
)

// matches reports whether live is the wished version, or one that a short wish
// such as 1.34 stands for.
func matches(live, wish string) bool {
	return live == wish || strings.Count(wish, ".") < 2 && strings.HasPrefix(live, wish+".")
}

// below is false for what is no version, which is then Gardener's to judge.
func below(a, b string) bool {
	x, errA := semver.NewVersion(a)
	y, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && x.LessThan(y)
}

// atLeast returns the version to send for a wish that is a minimum. Sending
// the live one keeps Gardener from resolving a short version again.
func atLeast(wish, live string) string {
	if matches(live, wish) || below(wish, live) {
		return live
	}
	return wish
}

// lowered tells a user who asks for an older version from a wish that
// maintenance has overtaken.
func lowered(before, wish, live string) bool {
	return below(wish, before) && below(wish, live) && !matches(live, wish) && !matches(before, wish)
}

// settleKubernetesVersion is for the Shoot's spec and for a pool alike.
func settleKubernetesVersion(desired, before, live Object) error {
	const path = "kubernetes.version"
	wish, running := text(desired, path), text(live, path)
	if wish == "" {
		return nil
	}
	if lowered(text(before, path), wish, running) {
		return errors.Errorf("cannot downgrade Kubernetes from %s to %s: Gardener only upgrades, so set the version back to %s",
			running, wish, text(before, path))
	}
	set(desired, path, atLeast(wish, running))
	return nil
}

// settleImageVersion rolls an image back only when its wish was lowered.
func settleImageVersion(pool, before, live Object) {
	const name, version = "machine.image.name", "machine.image.version"
	wish, running := text(pool, version), text(live, version)
	switch {
	case live == nil || text(pool, name) == "":
	case text(pool, name) != text(live, name):
		// Even if empty, or the new image would inherit the old one's version.
		set(pool, version, wish)
	case wish != "" && !lowered(text(before, version), wish, running):
		set(pool, version, atLeast(wish, running))
	}
}
