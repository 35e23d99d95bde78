package offline

import (
	"reflect"
	"strings"

	"github.com/pkg/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// builtInAPIs returns the API versions and kinds of a Kubernetes release, with repeats, as far as client-go's types tell.
// It leaves out alpha versions, which no cluster serves by default.
func builtInAPIs(kubernetes *version.Version) ([]string, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiextensionsv1beta1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot list the built-in APIs")
	}
	// Every cluster serves this one, but its types are not linked.
	served := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind, goType := range scheme.AllKnownTypes() {
		// Lists and options have no object metadata.
		object, isObject := reflect.New(goType).Interface().(metav1.Object)
		if isObject && !strings.Contains(kind.Version, "alpha") && isServed(object, kubernetes) {
			apiVersion := kind.GroupVersion().String()
			served = append(served, apiVersion, apiVersion+"/"+kind.Kind)
		}
	}
	return served, nil
}

func isServed(object any, kubernetes *version.Version) bool {
	reached := func(major, minor int) bool {
		return kubernetes.AtLeast(version.MajorMinor(uint(major), uint(minor))) //nolint:gosec // No version is negative.
	}
	if kind, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok && !reached(kind.APILifecycleIntroduced()) {
		return false
	}
	kind, ok := object.(interface{ APILifecycleRemoved() (int, int) })
	return !ok || !reached(kind.APILifecycleRemoved())
}
