// Package metrics declares the provider's own Prometheus metrics. Their labels hold names, never a credential.
package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
)

const namespace = "provider_clusters"

var resourceLabels = []string{"kind", "namespace", "name"}

var (
	// CredentialExpiry is labelled by kind, namespace and name.
	CredentialExpiry = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace, Name: "credential_expiry_timestamp_seconds",
		Help: "When the credential in a resource's connection secret expires, in seconds since the epoch.",
	}, resourceLabels)

	// CredentialRenewal is labelled by kind, namespace and name.
	CredentialRenewal = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace, Name: "credential_renewal_timestamp_seconds",
		Help: "When the provider is due to renew a resource's credential, in seconds since the epoch.",
	}, resourceLabels)

	// DriftRepairs is labelled by kind, namespace and name.
	DriftRepairs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Name: "drift_repairs_total",
		Help: "Outside changes that were put back.",
	}, resourceLabels)

	// Renders has no labels.
	Renders = prometheus.NewCounter(prometheus.CounterOpts{
		Namespace: namespace, Name: "renders_total",
		Help: "Renders of bundles that were started. One that several bundles share counts once.",
	})

	remoteRequests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Name: "remote_requests_total",
		Help: "Requests to clusters and backends. The code is \"error\" where no answer came.",
	}, []string{"backend", "method", "code"})
)

// Collectors returns every metric of this package.
func Collectors() []prometheus.Collector {
	return []prometheus.Collector{CredentialExpiry, CredentialRenewal, DriftRepairs, ClusterHealth, Renders, remoteRequests, resourceStates, rolloutStates}
}

// DeleteResourceSeries deletes the series of one resource.
func DeleteResourceSeries(kind, namespace, name string) {
	CredentialExpiry.DeleteLabelValues(kind, namespace, name)
	CredentialRenewal.DeleteLabelValues(kind, namespace, name)
	DriftRepairs.DeleteLabelValues(kind, namespace, name)
	resourceStates.states.Delete(resourceKey{kind, namespace, name})
	rolloutStates.states.Delete(resourceKey{kind, namespace, name})
}

// CountRequests returns a transport that sends each request through next, and counts it by method and status code.
func CountRequests(backend string, next http.RoundTripper) http.RoundTripper {
	return countingTransport{backend, next}
}

type countingTransport struct {
	backend string
	next    http.RoundTripper
}

func (t countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	code := "error"
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	remoteRequests.WithLabelValues(t.backend, request.Method, code).Inc()
	return response, err
}
