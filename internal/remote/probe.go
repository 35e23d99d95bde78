package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

// A getFunc returns the response to a GET of a path.
type getFunc func(ctx context.Context, path string) ([]byte, error)

// probe checks /readyz, which often needs no credential, and then sends a request that does need one.
func (c *Cluster) probe() (Identity, error) {
	if _, err := c.probeGet(c.ctx, "/readyz"); err != nil && !isWithheld(err) {
		return Identity{}, c.probeError("/readyz", err)
	}
	identity, err := c.identify(c.ctx, c.probeGet)
	if err != nil {
		return Identity{}, c.probeError("its API", err)
	}
	return identity, nil
}

// isWithheld reports whether a path is not offered to this credential, or not at all. That says nothing about health.
func isWithheld(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch status.Status().Code {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return false
}

// probeTimeout is the deadline of one request of a probe. It grows for a cluster that has lately answered slowly.
func (c *Cluster) probeTimeout() time.Duration {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	return max(c.options.ProbeTimeout, 2*c.monitor.latency)
}

// probeGet is Get within probeTimeout. One request at a time is left to run on after that, so that
// a slow cluster gets to show how long it takes, and a dead one is reported no later for it.
func (c *Cluster) probeGet(ctx context.Context, path string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, c.probeTimeout())
	defer cancel()
	request := c.rest.Get().AbsPath(path).MaxRetries(0)
	if !c.monitor.startMeasuring() {
		return sendWithoutAbort(limited, request, answer.Probe)
	}
	var (
		response []byte
		err      error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		started := time.Now()
		response, err = sendWithoutAbort(ctx, request, answer.Probe)
		c.monitor.endMeasuring(time.Since(started), err == nil || isWithheld(err))
	}()
	select {
	case <-done:
		return response, err
	case <-limited.Done():
		return nil, classifyTransportError(limited.Err())
	}
}

func (m *monitor) startMeasuring() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	started := !m.measuring
	m.measuring = true
	return started
}

// endMeasuring lets the latency rise at once and fall by a tenth with each answer, as a probe's requests may differ in speed.
func (m *monitor) endMeasuring(took time.Duration, answered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.measuring = false
	if answered {
		m.latency = max(took, m.latency*9/10)
	}
}

// Identify reads the cluster's Identity with a live request.
func (c *Cluster) Identify(ctx context.Context) (Identity, error) { return c.identify(ctx, c.Get) }

func (c *Cluster) identify(ctx context.Context, get getFunc) (Identity, error) {
	identity, foreign := Identity{Address: c.Address()}, connectionError{text: errNotAPIServer.Error()}
	response, err := get(ctx, "/api/v1/namespaces/kube-system")
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		// Only authenticated users may read /api, so this still tests the credential.
		var index metav1.TypeMeta
		if response, err = get(ctx, "/api"); err == nil && (json.Unmarshal(response, &index) != nil || index.Kind != coreIndexKind) {
			err = foreign
		}
		return identity, err
	}
	if err != nil {
		return identity, err
	}
	var namespace struct {
		Metadata struct {
			UID string `json:"uid"`
		} `json:"metadata"`
	}
	if json.Unmarshal(response, &namespace) != nil || namespace.Metadata.UID == "" || len(namespace.Metadata.UID) > maxNameLength {
		return identity, foreign
	}
	identity.UID = namespace.Metadata.UID
	return identity, nil
}

// probeError describes a failed probe without the response body. The user chooses the address,
// so the body may come from any server and must not reach a status.
func (c *Cluster) probeError(what string, err error) error {
	var (
		known  connectionError
		status apierrors.APIStatus
	)
	switch {
	case apierrors.IsUnauthorized(err):
		return connectionError{c.Address() + " " + unauthorizedText, true, err}
	case errors.As(err, &known):
		return connectionError{fmt.Sprintf("cannot reach %s: %s", c.Address(), known.text), known.refused, err}
	case answer.IsLimit(err):
		return connectionError{fmt.Sprintf("cannot probe %s: %s: %v", c.Address(), what, err), false, err}
	case apierrors.IsForbidden(err):
		return connectionError{c.Address() + " does not take the credential for a user (403 Forbidden)", true, err}
	case errors.As(err, &status):
		return connectionError{fmt.Sprintf("%s is not ready: %s answers %d", c.Address(), what, status.Status().Code), false, err}
	}
	return connectionError{c.Address() + " does not answer as a Kubernetes API server", false, err}
}
