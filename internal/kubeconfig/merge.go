package kubeconfig

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/pkg/errors"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

// Entry is one source's part of a merged kubeconfig.
type Entry struct {
	// Name is given to the context, the cluster and the user.
	Name   string
	Config *Config
	// Namespace replaces the context's default namespace.
	Namespace string
	// BaseUser is a user of the base to use. Config's own is then left out.
	BaseUser string
}

// Merge returns the base plus the entries, each of which replaces whole whatever
// the base has under its name. Every other context of the base keeps its server
// and credential: a replaced cluster or user that one still needs moves to
// <name>-base. One whose user is missing gets an entry's credential only together
// with that entry's cluster. The order of the entries does not matter.
func Merge(base *File, entries []Entry) (*File, error) {
	merged := base.clone()
	clusters, users, contexts := map[string]clientcmdv1.Cluster{}, map[string]clientcmdv1.AuthInfo{}, map[string]clientcmdv1.Context{}
	for _, e := range entries {
		if _, repeated := contexts[e.Name]; repeated {
			return nil, errors.Errorf("two sources are named %s", quote(e.Name))
		}
		if err := base.admits(e); err != nil {
			return nil, err
		}
		clusters[e.Name], contexts[e.Name] = e.Config.cluster, e.context()
		delete(merged.contexts, e.Name)
		if e.BaseUser == "" {
			users[e.Name] = e.Config.user
		}
	}
	for name, context := range merged.contexts {
		context.Cluster = moveAside(context.Cluster, base.clusters, clusters, merged.clusters)
		context.AuthInfo = moveAside(context.AuthInfo, base.users, users, merged.users)
		if context.AuthInfo != context.Cluster {
			context.AuthInfo = keepDangling(context.AuthInfo, base.users, users)
		}
		merged.contexts[name] = context
	}
	for _, e := range entries {
		context := contexts[e.Name]
		if e.BaseUser != "" {
			context.AuthInfo = moveAside(e.BaseUser, base.users, users, merged.users)
		}
		merged.contexts[e.Name] = context
	}
	maps.Copy(merged.clusters, clusters)
	maps.Copy(merged.users, users)
	return merged, nil
}

// Equal reports whether the two entries merge to the same.
func (e Entry) Equal(other Entry) bool {
	return e.Name == other.Name && e.BaseUser == other.BaseUser &&
		reflect.DeepEqual(e.context(), other.context()) &&
		reflect.DeepEqual(e.Config.cluster, other.Config.cluster) &&
		(e.BaseUser != "" || reflect.DeepEqual(e.Config.user, other.Config.user))
}

func (e Entry) context() clientcmdv1.Context {
	context := e.Config.context
	context.Cluster, context.AuthInfo = e.Name, e.Name
	if e.Namespace != "" {
		context.Namespace = e.Namespace
	}
	return context
}

func (f *File) admits(e Entry) error {
	if _, found := f.users[e.BaseUser]; e.BaseUser != "" && !found {
		return errors.Errorf("the base has no user %s, which source %s uses", quote(e.BaseUser), quote(e.Name))
	}
	return nil
}

// moveAside returns the name under which merged holds what base calls name,
// copying it there if one of the added entries takes that name.
func moveAside[T any](name string, base, added, merged map[string]T) string {
	body, inBase := base[name]
	if _, replaced := added[name]; !inBase || !replaced {
		return name
	}
	aside := asideName(name, func(candidate string) bool {
		other, taken := base[candidate]
		return !has(added, candidate) && (!taken || reflect.DeepEqual(other, body))
	})
	merged[aside] = body
	return aside
}

// keepDangling returns name, or one that nothing has if an added user takes it.
func keepDangling(name string, base, added map[string]clientcmdv1.AuthInfo) string {
	if !has(added, name) {
		return name
	}
	return asideName(name, func(candidate string) bool { return !has(added, candidate) && !has(base, candidate) })
}

func asideName(name string, free func(string) bool) string {
	aside := name + "-base"
	for n := 2; !free(aside); n++ {
		aside = fmt.Sprintf("%s-base-%d", name, n)
	}
	return aside
}

func has[T any](m map[string]T, name string) bool {
	_, found := m[name]
	return found
}

// Split undoes Merge as far as the result allows: what an entry replaced is
// gone. baseUsers maps the name of each entry to its BaseUser. Merging what Split
// returns gives the same file again.
func (f *File) Split(baseUsers map[string]string) (*File, map[string]Entry) {
	base, entries := f.clone(), map[string]Entry{}
	borrowed := map[string]clientcmdv1.AuthInfo{}
	for name, baseUser := range baseUsers {
		context, hasContext := f.contexts[name]
		cluster, hasCluster := f.clusters[name]
		user, hasUser := f.users[context.AuthInfo]
		delete(base.contexts, name)
		delete(base.clusters, name)
		if baseUser == "" {
			delete(base.users, name)
		}
		if baseUser != "" && hasUser {
			borrowed[baseUser], user = user, clientcmdv1.AuthInfo{}
		}
		// The result may have been edited since it was published.
		if hasContext && hasCluster && hasUser && judgeCluster(cluster) == nil && judgeUser(user, true) == nil {
			config := &Config{name: name, context: context, cluster: cluster, user: user}
			entries[name] = Entry{Name: name, Config: config, BaseUser: baseUser}
		}
	}
	maps.Copy(base.users, borrowed)
	return base, entries
}

// CurrentContext returns the name of the current context, which may not exist.
func (f *File) CurrentContext() string { return f.current }

// HasContext reports whether the file has a context of that name.
func (f *File) HasContext(name string) bool {
	_, found := f.contexts[name]
	return found
}

// WithCurrentContext returns the file with the first of the candidates that it
// has as its current context, or with none.
func (f *File) WithCurrentContext(candidates ...string) *File {
	chosen := *f
	chosen.current = ""
	for _, name := range candidates {
		if name != "" && f.HasContext(name) {
			chosen.current = name
			break
		}
	}
	return &chosen
}

func (f *File) clone() *File {
	c := *f
	c.clusters, c.users, c.contexts = cloneMap(f.clusters), cloneMap(f.users), cloneMap(f.contexts)
	return &c
}

// cloneMap differs from maps.Clone in never returning nil.
func cloneMap[T any](m map[string]T) map[string]T {
	c := make(map[string]T, len(m))
	maps.Copy(c, m)
	return c
}
