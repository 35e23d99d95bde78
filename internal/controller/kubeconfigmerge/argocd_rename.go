package kubeconfigmerge

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/argocd"
)

// registrationFor returns a source's registration, if it has one. One that has just been renamed gets
// a copy of its former one, so that it keeps its credential and labels even while it cannot be read.
func (g *registry) registrationFor(d decision, decisions []decision) (registration, bool) {
	if own, registered := g.ours[d.name]; registered {
		return own, true
	}
	for _, name := range g.registeredFrom(d.member.origin) {
		if slices.ContainsFunc(decisions, func(other decision) bool { return other.name == name }) {
			continue
		}
		former := g.ours[name]
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: g.secretName(d.name), Labels: former.secret.Labels, Annotations: former.secret.Annotations},
			Data:       withAll(maps.Clone(former.secret.Data), map[string][]byte{argocd.KeyName: []byte(g.clusterName(d.name))}),
		}
		return registration{secret, record{Sources: map[string]origin{d.name: former.record.Sources[name]}, Labels: former.record.Labels}}, true
	}
	return registration{}, false
}

// awaitsSuccessor reports whether a change deletes the only registration of a source that is still
// listed, under another name. It is asked once the changes before it were tried.
func (g *registry) awaitsSuccessor(c change, decisions []decision) bool {
	from := g.ours[c.name].record.Sources[c.name]
	renamed := func(d decision) bool { return d.name != c.name && !d.absent && d.sameInput(from) }
	return c.next == nil && slices.ContainsFunc(decisions, renamed) && len(g.registeredFrom(from)) == 1
}

// registeredFrom returns the sorted names under which an input is registered.
func (g *registry) registeredFrom(from origin) []string {
	var names []string
	for name, registered := range g.ours {
		if registered.record.Sources[name].sameInput(from) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
