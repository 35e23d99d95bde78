package manifestbundle

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// annotationSources holds a sourcesRecord. It is no part of the status, so that it survives a restore from backup.
const annotationSources = v1alpha1.Group + "/sources"

var sourcesFormat = versioned.Format[sourcesRecord]{Version: 1}

// A sourcesRecord is what a bundle's renders must stay with.
type sourcesRecord struct {
	Pins []pin `json:"pins,omitempty"`
	// Generated is the serial of the generated values that objects may have been made with.
	Generated int `json:"generated,omitempty"`
}

// A pin is what an origin has given.
type pin struct {
	// Origin is a digest of the entry's address, name and version.
	Origin  string `json:"origin"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest"`
}

// firstPin returns the pin of the first key that has one, or zero.
func (r sourcesRecord) firstPin(keys ...string) fetch.Pin {
	for _, key := range keys {
		if i := slices.IndexFunc(r.Pins, func(p pin) bool { return p.Origin == key }); i >= 0 {
			return fetch.Pin{Version: r.Pins[i].Version, Digest: r.Pins[i].Digest}
		}
	}
	return fetch.Pin{}
}

// loadSources reads the record. A damaged one is an error, because a bundle without it may move to other content.
func (e *external) loadSources() (err error) {
	if stored := e.resource.Annotations[annotationSources]; stored != "" {
		e.sources, err = sourcesFormat.Decode(stored)
	}
	if e.resource.Status.AtProvider.Generated != nil {
		// The annotation may be lost, as after kubectl replace.
		e.sources.Generated = max(e.sources.Generated, 1)
	}
	return errors.Wrapf(err, "cannot read the annotation %s; upgrade the provider if a later one wrote it, or else remove it", annotationSources)
}

func (e *external) setSources() {
	stored := ""
	if len(e.sources.Pins) > 0 || e.sources.Generated > 0 {
		stored = sourcesFormat.Encode(e.sources)
	}
	e.scope.Annotate(annotationSources, stored)
}
