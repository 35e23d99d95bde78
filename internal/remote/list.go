package remote

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

const (
	listPageSize = 500
	// listAttempts is how often a page is asked for while the connection breaks before any answer, as client-go does for other reads.
	listAttempts = 10
	// maxTokenLength limits a continue token, which holds an object's key, and a resourceVersion.
	maxTokenLength = 16 << 10
)

// List calls visit for each selected object, and returns the list's resourceVersion. It holds one object in memory at a time.
// visit must send no request, and must count what it keeps in an answer.Holding. After an error, what it was given proves nothing.
func (c *Cluster) List(ctx context.Context, selector Selector, visit func(object []byte) error) (string, error) {
	listing := c.answers.Listing(selector.String())
	for next := ""; ; {
		request := c.selectorRequest(selector, AcceptMetadataList).Param("limit", strconv.Itoa(listPageSize))
		if next != "" {
			request.Param("continue", next)
		} else if selector.MayLag {
			request.Param("resourceVersion", "0")
		}
		page, err := readPage(ctx, request, listing, visit)
		if err == nil {
			err = classifyReadError(listing.Pace(ctx))
		}
		if err != nil {
			return "", err
		}
		if next = page.Continue; next == "" {
			return page.ResourceVersion, nil
		}
	}
}

// readPage reads one page within requestTimeout. The time starts again after each stretch of a page that is far too long.
func readPage(ctx context.Context, request *rest.Request, listing *answer.Listing, visit func([]byte) error) (metadata metav1.ListMeta, err error) {
	ctx, cancel := abortable(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(requestTimeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()

	var kind string
	body, err := openPage(ctx, request)
	if err == nil {
		defer body.Close() //nolint:errcheck // Nothing was written.
		err = listing.ReadPage(ctx, body, answer.Page{
			Items: "items", Visit: visit, Fields: map[string]any{"kind": &kind, "metadata": &metadata},
			Pause: func() func() {
				timeout.Stop()
				return func() { timeout.Reset(requestTimeout) }
			},
		})
	}
	switch {
	case err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return metadata, classifyTransportError(context.DeadlineExceeded)
	case errors.Is(err, answer.ErrMalformed), err == nil && (!strings.HasSuffix(kind, "List") || len(metadata.Continue)+len(metadata.ResourceVersion) > maxTokenLength):
		return metadata, errNotAPIServer
	}
	return metadata, describeError(err)
}

func openPage(ctx context.Context, request *rest.Request) (io.ReadCloser, error) {
	for attempt := 1; ; attempt++ {
		body, err := request.Stream(answer.Expect(ctx, answer.Streamed))
		if attempt == listAttempts || !utilnet.IsConnectionReset(err) && !utilnet.IsProbableEOF(err) && !utilnet.IsHTTP2ConnectionLost(err) {
			return body, err
		}
		waitFor(ctx, nil, time.Second)
	}
}

// String identifies the selected objects.
func (s Selector) String() string {
	return strings.Join([]string{s.Resource.String(), s.Namespace, s.LabelSelector, s.FieldSelector}, " ")
}

// selectorRequest starts a list or a watch. acceptMetadata is the Accept header for a MetadataOnly selector.
func (c *Cluster) selectorRequest(selector Selector, acceptMetadata string) *rest.Request {
	request := c.Request(http.MethodGet, selector.Resource, selector.Namespace)
	if selector.LabelSelector != "" {
		request.Param("labelSelector", selector.LabelSelector)
	}
	if selector.FieldSelector != "" {
		request.Param("fieldSelector", selector.FieldSelector)
	}
	if selector.MetadataOnly {
		request.SetHeader("Accept", acceptMetadata)
	}
	return request
}
