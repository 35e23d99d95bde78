package inputs

import (
	"context"
	"net/http"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// failingReader fails the read of a CRD with crd, and any other with object.
type failingReader struct {
	client.Reader

	object, crd error
}

func (r failingReader) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, isCRD := into.(*apiextensionsv1.CustomResourceDefinition); isCRD {
		into.SetName(name.Name)
		return r.crd
	}
	return r.object
}

func TestAResourceIsGoneOnlyOnTheAPIServersWord(t *testing.T) {
	proxy := apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, schema.GroupResource{}, "prod", "", 0, true)
	noCRD, undiscovered := apierrors.NewNotFound(schema.GroupResource{}, "shoots."+v1alpha1.Group), &apimeta.NoKindMatchError{}
	for name, tc := range map[string]struct {
		object, crd error
		gone        bool
	}{
		"ObjectMissing":       {object: apierrors.NewNotFound(schema.GroupResource{}, "prod"), gone: true},
		"CRDNeverInstalled":   {object: undiscovered, crd: noCRD, gone: true},
		"CRDDeleted":          {object: proxy, crd: noCRD, gone: true},
		"CRDNotYetDiscovered": {object: undiscovered},
		"ProxyHidesTheKind":   {object: proxy},
		"ProxyHidesAll":       {object: proxy, crd: proxy},
	} {
		store := emptyStore()
		store.apiReader = failingReader{object: tc.object, crd: tc.crd}
		err := store.NewReader("a", func() {}).GetConfirmed(t.Context(), v1alpha1.ShootKind, client.ObjectKey{Namespace: "a", Name: "prod"}, nil, &v1alpha1.Shoot{})
		if err == nil || apimeta.IsNoMatchError(err) || apierrors.IsNotFound(err) != tc.gone {
			t.Errorf("%s: got %v, want gone to be %t", name, err, tc.gone)
		}
	}
}
