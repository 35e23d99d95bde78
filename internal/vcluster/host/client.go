package host

import (
	"net/http"
	"time"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const requestTimeout = 35 * time.Second

// NewClient returns a client for a Site, on a connection that exists already. It needs no discovery.
func NewClient(host *rest.Config, connection *http.Client) (client.Client, error) {
	kinds := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Namespace", "Node"} {
		kinds.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	for _, kind := range []string{"PersistentVolumeClaim", "Pod", "Secret", "Service"} {
		kinds.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		kinds.Add(appsv1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	bounded := *connection
	bounded.Timeout = requestTimeout
	c, err := client.New(host, client.Options{HTTPClient: &bounded, Mapper: kinds})
	return c, errors.Wrap(err, "cannot set up a client for the host")
}
