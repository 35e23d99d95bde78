package clusterref

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// IndexTerms is the inputs.Indexer that the Store of every Resolver needs.
func IndexTerms(object client.Object) []string {
	managed, ok := object.(resource.ModernManaged)
	if !ok {
		return nil
	}
	var terms []string
	if metav1.GetControllerOfNoCopy(object) != nil {
		terms = append(terms, controllerTerm(object))
	}
	if ref := managed.GetWriteConnectionSecretToReference(); ref != nil {
		terms = append(terms, publishesTerm(ref.Name))
	}
	for _, id := range usedBy(object) {
		terms = append(terms, usesTerm(id))
	}
	return terms
}

// usedBy returns what a resource needs in order to clean up: its cluster and, for a bundle or a set, its dependencies.
func usedBy(object client.Object) []ID {
	var used []ID
	switch user := object.(type) {
	case *v1alpha1.ExternalCluster:
		return []ID{{Kind: SecretKind, Name: user.Spec.ForProvider.SecretRef.Name}}
	case *v1alpha1.ManifestBundle:
		for _, dependency := range user.Spec.ForProvider.DependsOn {
			used = append(used, ID{Kind: v1alpha1.ManifestBundleKind, Name: dependency.Name})
		}
	case *v1alpha1.ManifestBundleSet:
		for _, dependency := range user.Spec.ForProvider.Bundle.DependsOn {
			used = append(used, ID{Kind: v1alpha1.ManifestBundleSetKind, Name: dependency.Name})
		}
	}
	// A resource whose binding is damaged deletes nothing, so there is no need to wait for it.
	binding, _ := ownership.ParseBinding(object.GetAnnotations()[ownership.AnnotationBoundTo])
	if bound, ok := ParseID(binding.Cluster); ok {
		used = append(used, bound)
	}
	return used
}

// controllerTerm gives an object without a controller a term that nothing has.
func controllerTerm(object metav1.Object) string {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return "controller " + string(controller.UID)
	}
	return "no controller"
}

func publishesTerm(secret string) string { return "publishes " + secret }

func usesTerm(id ID) string { return "uses " + id.String() }

func termQuery(term string) inputs.Query { return inputs.Query{Terms: []string{term}} }

// selectorQuery selects what Matches accepts.
func selectorQuery(owner metav1.Object, selector v1alpha1.ClusterSelector) inputs.Query {
	query := inputs.Query{Labels: labelSelector(selector)}
	if selector.MatchControllerRef {
		query.Terms = []string{controllerTerm(owner)}
	}
	return query
}

var operators = map[metav1.LabelSelectorOperator]selection.Operator{
	metav1.LabelSelectorOpIn: selection.In, metav1.LabelSelectorOpNotIn: selection.NotIn,
	metav1.LabelSelectorOpExists: selection.Exists, metav1.LabelSelectorOpDoesNotExist: selection.DoesNotExist,
}

// labelSelector validates nothing. A key or a value that is not valid is one that no resource has.
func labelSelector(selector v1alpha1.ClusterSelector) labels.Selector {
	converted := labels.SelectorFromValidatedSet(selector.MatchLabels)
	for _, expression := range selector.MatchExpressions {
		requirement, _ := labels.NewRequirement(expression.Key, operators[expression.Operator], expression.Values)
		converted = converted.Add(*requirement)
	}
	return converted
}
