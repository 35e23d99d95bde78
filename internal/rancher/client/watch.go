package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

const watchLifetime = 30 * time.Minute

// A Version is the state of a watched object.
type Version struct {
	ResourceVersion string
	// DeletionTimestamp is empty unless the object is being deleted.
	DeletionTimestamp string
}

// WatchProvisioningCluster calls seen with the cluster's version, first as it is and then after each change,
// until the watch or ctx ends. It selects the cluster by name, which is the only watch that a standard user may have.
func (c *Client) WatchProvisioningCluster(ctx context.Context, namespace, name string, seen func(Version)) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+time.Minute)
	defer cancel()
	req := provisioningCluster(namespace, "").request(http.MethodGet, nil)
	req.accept, req.query = acceptMetadata, url.Values{
		"watch": {"true"}, "fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()},
		"timeoutSeconds": {strconv.Itoa(int(watchLifetime.Seconds()))},
	}
	httpReq, err := c.newRequest(answer.Expect(ctx, answer.Streamed), req)
	if err != nil {
		return err
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		return c.readError(err)
	}
	defer resp.Body.Close() //nolint:errcheck // The body is only read.
	if resp.StatusCode != http.StatusOK {
		return errors.Errorf("cannot watch cluster %s/%s: Rancher answered %d", namespace, name, resp.StatusCode)
	}
	for events := c.answers.Watch("watch "+namespace+"/"+name, resp.Body); ; {
		version, err := c.readEvent(ctx, events, cancel)
		if err != nil {
			return c.readError(err)
		}
		seen(version)
	}
}

// readEvent returns the version in a watch's next event. It calls abort if an event that has begun does not end.
func (c *Client) readEvent(ctx context.Context, events *answer.Stream, abort func()) (Version, error) {
	var event struct {
		Object struct{ Metadata Version }
	}
	before := events.Size()
	if _, err := events.Peek(); err != nil {
		return Version{}, err
	}
	timeout := time.AfterFunc(c.config.Timeout, abort)
	err := events.Value(ctx, func(value []byte) error { return unmarshal(value, &event) })
	if timeout.Stop(); err != nil {
		return Version{}, err
	}
	return event.Object.Metadata, c.answers.PaceEvent(ctx, events.Size()-before)
}
