package rke1plan

import "slices"

// Echo remembers where Rancher's answer to a write differed from what was
// sent. Sending those fields again would change nothing, so they are not drift.
type Echo struct {
	// Digest identifies what was sent.
	Digest string `json:"digest,omitempty"`
	// Fields maps a pointer to a fingerprint of what Rancher stored, or to "" if it stored nothing.
	Fields map[string]string `json:"fields,omitempty"`
}

// Echo takes the echo from Rancher's answer to a create or a replace.
func (d *Desired) Echo(answer map[string]any) Echo {
	fields := map[string]string{}
	compare(nil, d.fields, answer, func(p path, have any) { fields[p.pointer()] = echoed(have) })
	if len(fields) == 0 {
		return Echo{}
	}
	return Echo{Digest: d.digest, Fields: fields}
}

func echoed(have any) string {
	if have == nil {
		return ""
	}
	return fingerprint(have)
}

func (e Echo) explains(digest string, p path, have any) bool {
	stored, found := e.Fields[p.pointer()]
	return found && e.Digest == digest && stored == echoed(have)
}

// Ignored names the fields that Rancher dropped as unknown, and those for
// which it stored a value of its own.
func (e Echo) Ignored() (unknown, overridden []string) {
	for pointer, stored := range e.Fields {
		if stored == "" {
			unknown = append(unknown, parsePointer(pointer).display())
		} else {
			overridden = append(overridden, parsePointer(pointer).display())
		}
	}
	slices.Sort(unknown)
	slices.Sort(overridden)
	return unknown, overridden
}
