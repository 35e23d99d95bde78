package kubeconfig

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const maxListedContexts = 8

// File is a whole kubeconfig whose names are unique. Its entries have not been
// validated, so no client can be built from it. It is immutable; the zero value is
// an empty kubeconfig.
type File struct {
	clusters    map[string]clientcmdv1.Cluster
	users       map[string]clientcmdv1.AuthInfo
	contexts    map[string]clientcmdv1.Context
	current     string
	preferences clientcmdv1.Preferences //nolint:staticcheck // A base is kept whole, deprecated fields too.
	extensions  []clientcmdv1.NamedExtension
}

// Parse reads YAML or JSON in any encoding that textenc knows.
func Parse(data []byte) (*File, error) {
	config, err := decode(data)
	if err != nil {
		return nil, err
	}
	f := &File{current: config.CurrentContext, preferences: config.Preferences, extensions: config.Extensions}
	if f.clusters, err = index("cluster", config.Clusters, func(c clientcmdv1.NamedCluster) (string, clientcmdv1.Cluster) { return c.Name, c.Cluster }); err != nil {
		return nil, err
	}
	if f.users, err = index("user", config.AuthInfos, func(u clientcmdv1.NamedAuthInfo) (string, clientcmdv1.AuthInfo) { return u.Name, u.AuthInfo }); err != nil {
		return nil, err
	}
	if f.contexts, err = index("context", config.Contexts, func(c clientcmdv1.NamedContext) (string, clientcmdv1.Context) { return c.Name, c.Context }); err != nil {
		return nil, err
	}
	return f, nil
}

// index turns a list of named entries into a map, and refuses a name that appears twice.
func index[Named, Body any](kind string, list []Named, split func(Named) (string, Body)) (map[string]Body, error) {
	byName := make(map[string]Body, len(list))
	for _, entry := range list {
		name, body := split(entry)
		if _, repeated := byName[name]; repeated {
			return nil, errors.Errorf("the kubeconfig has two %ss named %s: rename or remove one", kind, quote(name))
		}
		byName[name] = body
	}
	return byName, nil
}

// Bytes returns the file as YAML, with entries sorted by name.
func (f *File) Bytes() []byte {
	config := clientcmdv1.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: f.current, Preferences: f.preferences, Extensions: f.extensions,
		Clusters: []clientcmdv1.NamedCluster{}, AuthInfos: []clientcmdv1.NamedAuthInfo{}, Contexts: []clientcmdv1.NamedContext{},
	}
	for _, name := range sortedKeys(f.clusters) {
		config.Clusters = append(config.Clusters, clientcmdv1.NamedCluster{Name: name, Cluster: f.clusters[name]})
	}
	for _, name := range sortedKeys(f.users) {
		config.AuthInfos = append(config.AuthInfos, clientcmdv1.NamedAuthInfo{Name: name, AuthInfo: f.users[name]})
	}
	for _, name := range sortedKeys(f.contexts) {
		config.Contexts = append(config.Contexts, clientcmdv1.NamedContext{Name: name, Context: f.contexts[name]})
	}
	return encode(config)
}

// chooseContext returns the wanted context. If none is wanted, it returns the current context or the only one.
func (f *File) chooseContext(wanted string) (string, error) {
	names := sortedKeys(f.contexts)
	switch {
	case len(names) == 0:
		return "", errors.New("the kubeconfig has no contexts")
	case wanted != "" && !slices.Contains(names, wanted):
		return "", errors.Errorf("the kubeconfig has no context %s; it has %s", quote(wanted), listContexts(names))
	case wanted != "":
		return wanted, nil
	case f.current != "" && !slices.Contains(names, f.current):
		return "", errors.Errorf("the kubeconfig's current-context %s does not exist; it has %s", quote(f.current), listContexts(names))
	case f.current != "":
		return f.current, nil
	case len(names) > 1:
		return "", errors.Errorf("the kubeconfig has no current-context: set context to one of %s", listContexts(names))
	}
	return names[0], nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// quote quotes a name for an error message, and cuts it to 100 characters.
func quote(name string) string { return fmt.Sprintf("%.100q", name) }

func listContexts(names []string) string { return abbreviate.ListFunc(names, maxListedContexts, quote) }
