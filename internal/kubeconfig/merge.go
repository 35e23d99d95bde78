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
	// BaseUser names a user of the base for the context. Config's own user is then left out.
	BaseUser string
}

// Merge returns the base plus the entries, whose order does not matter. Each entry
// replaces the base's context, cluster and user of the same name.
//
// The base's other contexts keep their server and credential: a replaced cluster or user
// that one of them needs is renamed to <name>-base. A base context whose user is missing
// gets an entry's credential only if it also uses that entry's cluster, so that the
// credential is never sent to another server.
func Merge(base *File, entries []Entry) (*File, error) {
	merged := base.clone()
	clusters, users, contexts := map[string]clientcmdv1.Cluster{}, map[string]clientcmdv1.AuthInfo{}, map[string]clientcmdv1.Context{}
	for _, e := range entries {
		if _, repeated := contexts[e.Name]; repeated {
			return nil, errors.Errorf("two sources are named %s", quote(e.Name))
		}
		if err := base.checkBaseUser(e); err != nil {
			return nil, err
		}
		clusters[e.Name], contexts[e.Name] = e.Config.cluster, e.context()
		delete(merged.contexts, e.Name)
		if e.BaseUser == "" {
			users[e.Name] = e.Config.user
		}
	}
	for name, context := range merged.contexts {
		context.Cluster = renameIfReplaced(context.Cluster, base.clusters, clusters, merged.clusters)
		context.AuthInfo = renameIfReplaced(context.AuthInfo, base.users, users, merged.users)
		if context.AuthInfo != context.Cluster {
			context.AuthInfo = keepDangling(context.AuthInfo, base.users, users)
		}
		merged.contexts[name] = context
	}
	for _, e := range entries {
		context := contexts[e.Name]
		if e.BaseUser != "" {
			context.AuthInfo = renameIfReplaced(e.BaseUser, base.users, users, merged.users)
		}
		merged.contexts[e.Name] = context
	}
	maps.Copy(merged.clusters, clusters)
	maps.Copy(merged.users, users)
	return merged, nil
}

// Equal reports whether merging either entry gives the same file.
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

func (f *File) checkBaseUser(e Entry) error {
	if _, found := f.users[e.BaseUser]; e.BaseUser != "" && !found {
		return errors.Errorf("the base has no user %s, which source %s uses", quote(e.BaseUser), quote(e.Name))
	}
	return nil
}

// renameIfReplaced returns the name that the base's cluster or user has in merged. If an added
// entry takes its name, it is copied into merged under a new one.
func renameIfReplaced[T any](name string, base, added, merged map[string]T) string {
	body, inBase := base[name]
	if _, replaced := added[name]; !inBase || !replaced {
		return name
	}
	renamed := freeName(name, func(candidate string) bool {
		other, taken := base[candidate]
		return !has(added, candidate) && (!taken || reflect.DeepEqual(other, body))
	})
	merged[renamed] = body
	return renamed
}

// keepDangling keeps a reference to a missing user from resolving to an added user. It returns
// name, or an unused name if an added user has that one.
func keepDangling(name string, base, added map[string]clientcmdv1.AuthInfo) string {
	if !has(added, name) {
		return name
	}
	return freeName(name, func(candidate string) bool { return !has(added, candidate) && !has(base, candidate) })
}

// freeName returns the first of <name>-base, <name>-base-2 and so on that free accepts.
func freeName(name string, free func(string) bool) string {
	renamed := name + "-base"
	for n := 2; !free(renamed); n++ {
		renamed = fmt.Sprintf("%s-base-%d", name, n)
	}
	return renamed
}

func has[T any](m map[string]T, name string) bool {
	_, found := m[name]
	return found
}

// Split separates a merged file into its base and its entries; merging them again gives
// the same file. What the entries replaced in the base cannot be recovered.
// baseUsers maps the name of each entry to its BaseUser, which may be empty.
func (f *File) Split(baseUsers map[string]string) (*File, map[string]Entry) {
	base, entries := f.clone(), map[string]Entry{}
	usedBaseUsers := map[string]clientcmdv1.AuthInfo{}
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
			usedBaseUsers[baseUser], user = user, clientcmdv1.AuthInfo{}
		}
		// Someone may have edited the file since it was published. Drop an entry that is no longer valid.
		if hasContext && hasCluster && hasUser && validateCluster(cluster) == nil && validateUser(user, true) == nil {
			config := &Config{name: name, context: context, cluster: cluster, user: user}
			entries[name] = Entry{Name: name, Config: config, BaseUser: baseUser}
		}
	}
	maps.Copy(base.users, usedBaseUsers)
	return base, entries
}

// CurrentContext returns the name of the current context, which may not exist.
func (f *File) CurrentContext() string { return f.current }

// HasContext reports whether the file has a context of that name.
func (f *File) HasContext(name string) bool {
	_, found := f.contexts[name]
	return found
}

// WithCurrentContext returns a copy whose current context is the first candidate that
// exists in the file. If none exists, the copy has no current context.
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
