package kubeconfigmerge

import (
	"cmp"
	"fmt"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// A source is one cluster to merge, as this reconcile read it. A selector gives one source for each match.
type source struct {
	origin

	// name is the name of the source's context in the merged kubeconfig.
	name string
	// index is the position of spec in spec.forProvider.sources.
	index int
	spec  v1alpha1.MergeSource
	// found means that the cluster resource or Secret was read. Only then are labels known.
	found  bool
	labels map[string]string
	// gone means that the API server confirmed that the cluster resource named by a ref does not exist.
	gone bool
	// deleting means that the cluster resource has a deletion timestamp.
	deleting bool
	// config is nil if the kubeconfig cannot be read.
	config *kubeconfig.Config
	// err says why the kubeconfig cannot be read, or why its probe failed.
	err error
	// lastStatus is the source's row in the status that the previous reconcile wrote.
	lastStatus v1alpha1.MergeSourceObservation
}

// newSource returns a source that has not been read yet, for the entry at index in a merge's list.
func newSource(index int, spec v1alpha1.MergeSource, id clusterref.ID) source {
	return source{origin: originOf(spec, id), name: cmp.Or(spec.Name, id.Name), index: index, spec: spec}
}

func (s source) loadOptions() kubeconfig.Options {
	return kubeconfig.Options{Context: s.spec.Context, Server: s.spec.Server, AllowExec: s.spec.AllowExec}
}

func (s source) describe() string {
	text := fmt.Sprintf("sources[%d] (%s", s.index, s.From)
	if s.spec.Context != "" {
		text += fmt.Sprintf(", context %.100q", s.spec.Context)
	}
	return text + ")"
}
