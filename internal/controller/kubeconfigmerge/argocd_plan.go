package kubeconfigmerge

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const maxReadableName = 48

var notInSecretName = regexp.MustCompile(`[^a-z0-9]+`)

// A registry is Argo CD's list of clusters, as one merge sees it.
type registry struct {
	namespace string
	owner     ownership.Mark
	// ours are by source name.
	ours   map[string]registration
	others []*corev1.Secret
}

type registration struct {
	secret *corev1.Secret
	record record
}

// A change creates (no old), updates or deletes (no next) one source's cluster Secret.
type change struct {
	name      string
	old, next *corev1.Secret
}

func newRegistry(namespace string, owner ownership.Mark, secrets []*corev1.Secret) (*registry, error) {
	g := &registry{namespace: namespace, owner: owner, ours: map[string]registration{}}
	slices.SortFunc(secrets, func(a, b *corev1.Secret) int { return strings.Compare(a.Name, b.Name) })
	for _, secret := range secrets {
		if err := g.add(secret); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// add files a Secret as ours if it has our mark and the name that we would give it. A copy that
// someone made is theirs.
func (g *registry) add(secret *corev1.Secret) error {
	if secret.Annotations[ownership.AnnotationOwner] == g.owner.String() {
		stored, err := decodeRecord(secret.Annotations[annotationSources])
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(string(secret.Data[argocd.KeyName]), g.owner.Namespace+".")
		for recorded := range stored.Sources {
			name = recorded
		}
		if secret.Name == g.secretName(name) {
			g.ours[name] = registration{secret, stored}
			return nil
		}
	}
	if secret.Labels[argocd.LabelSecretType] == argocd.SecretTypeCluster {
		g.others = append(g.others, secret)
	}
	return nil
}

func (g *registry) origins() map[string]origin {
	origins := make(map[string]origin, len(g.ours))
	for name, registered := range g.ours {
		origins[name] = registered.record.Sources[name]
	}
	return origins
}

func (g *registry) clusterName(source string) string { return g.owner.Namespace + "." + source }

// secretName is a stored format: readable at the front, and unique to the merge and source at the end.
func (g *registry) secretName(source string) string {
	readable := notInSecretName.ReplaceAllString(strings.ToLower(g.clusterName(source)), "-")
	readable = strings.TrimRight(readable[:min(len(readable), maxReadableName)], "-")
	return "cluster-" + readable + "-" + digest([]string{g.owner.String(), source})
}

// plan returns the changes that register the decisions' members, deletions last so that a renamed
// cluster is never missing. The errors say, by source, why one is not registered as it should be.
func (g *registry) plan(spec v1alpha1.ArgoCDRegistration, decisions []decision) ([]change, map[string]error) {
	var candidates []change
	problems, staying := map[string]error{}, map[string]bool{}
	for _, d := range decisions {
		old, registered := g.ours[d.name]
		if d.member == nil || (d.refusal != nil && !registered) {
			continue
		}
		staying[d.name] = true
		next, err := g.desired(spec, d, decisions)
		if err != nil {
			problems[d.name] = condition.Failf(v1alpha1.ReasonCannotRegister, "cannot register it with Argo CD: %w", err)
		}
		if next != nil {
			candidates = append(candidates, change{d.name, old.secret, next})
		}
	}
	changes := g.admit(candidates, problems)
	for _, name := range slices.Sorted(maps.Keys(g.ours)) {
		if !staying[name] {
			changes = append(changes, change{name: name, old: g.ours[name].secret})
		}
	}
	return changes, problems
}

// admit returns the candidates that are to be written, and adds their clashes to problems. Those that
// keep their server claim it first.
func (g *registry) admit(candidates []change, problems map[string]error) []change {
	var changes []change
	claims := g.claims()
	for _, moves := range []bool{false, true} {
		for _, c := range candidates {
			if c.moves() != moves {
				continue
			}
			// A clash that arose later does not stop our own registration from rotating.
			if err := claims.take(c.next); err != nil {
				if problems[c.name] = err; moves {
					continue
				}
			}
			if c.old == nil || !sameContents(c.old, c.next) {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// moves reports whether the change registers a server that this Secret did not have.
func (c change) moves() bool {
	return c.next != nil && (c.old == nil || serverOf(c.old) != serverOf(c.next))
}

func serverOf(secret *corev1.Secret) string {
	return argocd.CanonicalServer(string(secret.Data[argocd.KeyServer]))
}

// desired returns a source's cluster Secret. It keeps the labels, annotations and keys that others
// added. Where there is no new credential to write, it keeps the registered one, if there is one.
func (g *registry) desired(spec v1alpha1.ArgoCDRegistration, d decision, decisions []decision) (*corev1.Secret, error) {
	old, registered := g.registrationFor(d, decisions)
	next := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: g.secretName(d.name)}}
	if registered {
		next = old.secret.DeepCopy()
	}
	next.Data, next.Labels = withAll(next.Data, nil), withAll(next.Labels, nil)
	from := d.member.origin
	var data map[string][]byte
	var err error
	// An entry that uses the base's user was published without its credential.
	if d.current || (!registered && d.member.config != nil && from.User == "") {
		data, err = argocd.Encode(g.clusterName(d.name), d.member.config)
	}
	if data == nil && !registered {
		return nil, err
	}
	if kept, ok := old.record.Sources[d.name]; ok && data == nil {
		from = kept
	}
	maps.Copy(next.Data, data)
	if delete(next.Data, argocd.KeyProject); spec.Project != "" {
		next.Data[argocd.KeyProject] = []byte(spec.Project)
	}
	next.Annotations = withAll(next.Annotations, map[string]string{
		ownership.AnnotationOwner: g.owner.String(),
		annotationSources:         encodeRecord(map[string]origin{d.name: from}, g.relabel(next.Labels, old.record.Labels, spec, d)...),
	})
	return next, err
}

// relabel replaces the labels that we set before, and returns the keys of those that we set now.
// A source that is missing keeps its labels, or a cluster generator would drop its applications.
func (g *registry) relabel(labels map[string]string, before []string, spec v1alpha1.ArgoCDRegistration, d decision) []string {
	own := map[string]string{}
	for _, key := range before {
		if value, ok := labels[key]; ok {
			own[key] = value
		}
		delete(labels, key)
	}
	if d.found && d.From == d.member.From {
		own = d.labels
	}
	extra := maps.Clone(spec.Labels)
	maps.DeleteFunc(extra, func(key, value string) bool { return checkLabel(key, value) != nil })
	set := argocd.Labels(own, extra)
	set[ownership.LabelOwnerID] = g.owner.ID()
	maps.Copy(labels, set)
	return slices.Sorted(maps.Keys(set))
}

func checkLabel(key, value string) error {
	if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
		return condition.Failf(v1alpha1.ReasonCannotRegister, "cannot set the label %.100q of argoCD.labels: %s", key, faults[0])
	}
	return nil
}

func sameContents(a, b *corev1.Secret) bool {
	return maps.EqualFunc(a.Data, b.Data, bytes.Equal) && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// withAll returns m, made if it is nil, with the entries of more.
func withAll[V any](m, more map[string]V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	maps.Copy(m, more)
	return m
}

// claims say which Secret has each server and each cluster name. Argo CD needs both to be unique.
type claims struct{ servers, names map[string]*corev1.Secret }

func (g *registry) claims() claims {
	c := claims{map[string]*corev1.Secret{}, map[string]*corev1.Secret{}}
	for _, secret := range g.others {
		c.servers[serverOf(secret)], c.names[string(secret.Data[argocd.KeyName])] = secret, secret
	}
	return c
}

func (c claims) take(secret *corev1.Secret) error {
	server, name := serverOf(secret), string(secret.Data[argocd.KeyName])
	if holder, taken := c.servers[server]; taken {
		return condition.Failf(v1alpha1.ReasonSourceClash, "Argo CD already has the server %s, in %s: remove that Secret or this source", server, describeHolder(holder))
	}
	if holder, taken := c.names[name]; taken {
		return condition.Failf(v1alpha1.ReasonSourceClash, "Argo CD already has a cluster named %q, in %s: give this source another name", name, describeHolder(holder))
	}
	c.servers[server], c.names[name] = secret, secret
	return nil
}

func describeHolder(secret *corev1.Secret) string {
	text := "Secret " + secret.Namespace + "/" + secret.Name
	if mark, ok := ownership.ParseMark(secret.Annotations[ownership.AnnotationOwner]); ok {
		text += " of " + mark.Kind + " " + mark.Namespace + "/" + mark.Name
	}
	return text
}
