package fetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
)

func (a attempt) ownRepository() repository {
	return a.openRepository(a.at, a.credential.accessTo(a.at))
}

func (a attempt) fetchArtifact(ctx context.Context) (*Artifact, error) {
	artifact, err := a.pull(ctx, a.ownRepository(), a.at.tag, (*manifest).contentLayers)
	if isNotFound(err) {
		return nil, a.missing()
	}
	return artifact, err
}

func (a attempt) missing() error {
	switch {
	case a.at.digest != "":
		return problem("the registry has no such repository or digest")
	case a.pin.Digest != "":
		return problemf("the registry no longer has the recorded %s; %s", a.pin.Digest, moveCure)
	}
	return problem("the registry has no such repository or tag")
}

func (a attempt) fetchRegistryChart(ctx context.Context) (*Artifact, error) {
	r := a.ownRepository()
	if version := cmp.Or(a.pin.Version, a.origin.Version); a.pin.Digest != "" || isFullVersion(version) && validTag(tagOf(version)) {
		artifact, err := a.pull(ctx, r, version, (*manifest).chartLayers)
		if !isNotFound(err) {
			return artifact, err
		}
		if a.pin.Digest != "" {
			return nil, a.missing()
		}
		// The tag may differ by a v or by build metadata. If not, the error should say what exists.
	}
	version, err := a.chooseTag(ctx, r)
	if err != nil {
		return nil, err
	}
	return a.pull(ctx, r, version, (*manifest).chartLayers)
}

// tagOf returns the tag of a version. A tag cannot hold a plus.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func (a attempt) chooseTag(ctx context.Context, r repository) (string, error) {
	versions := newChooser(a.origin.Version)
	err := r.eachTag(ctx, func(tag string) {
		if tag == a.origin.Version {
			versions.offer(release{version: tag})
		} else if version := strings.ReplaceAll(tag, "_", "+"); isFullVersion(version) {
			versions.offer(release{version: version})
		}
	})
	if isNotFound(err) {
		return "", problem("the registry has no such chart; repository must not end in the chart's name")
	}
	if err != nil {
		return "", fmt.Errorf("cannot list the chart's versions: %w", err)
	}
	chosen, err := versions.choice()
	return chosen.version, err
}

// pull gets the pinned manifest, or else that of a version, and the layers that pick returns.
func (a attempt) pull(ctx context.Context, r repository, version string, pick func(*manifest) ([]*layer, error)) (*Artifact, error) {
	if a.pin.Digest == "" {
		digest, err := r.resolve(ctx, tagOf(version))
		if err != nil {
			return nil, err
		}
		if held := a.held(Pin{version, digest}); held != nil {
			return held, nil
		}
	}
	m, err := r.manifest(ctx, cmp.Or(a.pin.Digest, tagOf(version)))
	if err != nil {
		return nil, err
	}
	layers, err := pick(m)
	if err != nil {
		return nil, err
	}
	return a.fetchLayers(ctx, r, layers, Pin{version, m.digest})
}

func (a attempt) fetchLayers(ctx context.Context, r repository, layers []*layer, pin Pin) (*Artifact, error) {
	if held := a.held(pin); held != nil {
		return held, nil
	}
	left := a.env.limits.artifactBytes
	for _, l := range layers {
		if l.Size < 0 || !digestPattern.MatchString(l.Digest) {
			return nil, problem("the manifest has a layer without a valid size and SHA-256")
		}
		if left -= l.Size; left < 0 {
			return nil, a.env.store.tooLarge()
		}
	}
	b, err := a.env.store.write(func(to io.Writer) error {
		if len(layers) == 1 && !layers[0].isManifestFile() {
			return r.copyLayer(ctx, to, layers[0])
		}
		return packLayers(to, layers, func(to io.Writer, l *layer) error { return r.copyLayer(ctx, to, l) })
	})
	if err != nil {
		return nil, err
	}
	return a.keep(b, pin), nil
}
