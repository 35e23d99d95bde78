package kubeconfigmerge

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/argocd"
)

// registrationFor returns a source's registration, if it has one. A source that was just renamed gets a copy
// of the registration under its old name, so that it keeps its credential and labels even while it cannot be read.
func (r *registry) registrationFor(d decision, decisions []decision) (registration, bool) {
	if own, registered := r.owned[d.name]; registered {
		return own, true
	}
	for _, name := range r.registeredNames(d.member.origin) {
		if slices.ContainsFunc(decisions, func(other decision) bool { return other.name == name }) {
			continue
		}
		old := r.owned[name]
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.secretName(d.name), Labels: old.secret.Labels, Annotations: old.secret.Annotations},
			Data:       setAll(maps.Clone(old.secret.Data), map[string][]byte{argocd.KeyName: []byte(r.clusterName(d.name))}),
		}
		return registration{secret, record{Sources: map[string]origin{d.name: old.record.Sources[name]}, Labels: old.record.Labels}}, true
	}
	return registration{}, false
}

// awaitsReplacement reports whether a change would delete the old Secret of a renamed source whose new Secret
// does not exist yet. Call it after the creates were tried, and skip the change if it returns true.
func (r *registry) awaitsReplacement(c change, decisions []decision) bool {
	from := r.owned[c.name].record.Sources[c.name]
	isRenamed := func(d decision) bool { return d.name != c.name && !d.gone && d.sameInput(from) }
	return c.desired == nil && slices.ContainsFunc(decisions, isRenamed) && len(r.registeredNames(from)) == 1
}

// registeredNames returns the sorted source names under which an input is registered.
func (r *registry) registeredNames(from origin) []string {
	var names []string
	for name, registered := range r.owned {
		if registered.record.Sources[name].sameInput(from) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
