package inputs

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	// smallPageSize keeps a page of the largest resources well within the API server's timeout of a minute.
	smallPageSize = 50
)

// source returns how an informer lists and watches the kind of example, so that it holds only one whole object at a time.
// standard is client-go's way. keepLabels are the labels that even the smallest stub must have.
func (c *Client) source(standard toolscache.ListerWatcherWithContext, example runtime.Object, keepLabels []string) toolscache.ListerWatcherWithContext {
	if metadata, ok := example.(*metav1.PartialObjectMetadata); ok {
		lister := &streamingLister{client: c, kind: metadata.GroupVersionKind(), accept: acceptMetadataList}
		lister.decode = func(data []byte) (runtime.Object, error) { return decodeMetadata(data, metadata.TypeMeta) }
		return &toolscache.ListWatch{ListWithContextFunc: lister.list, WatchFuncWithContext: standard.WatchWithContext}
	}
	kind, own := c.ownKind(example)
	object, ok := example.(client.Object)
	if !own || !ok {
		return standard
	}
	s := &resourceSource{example: object, budget: newCacheBudget(kind.Kind), keepLabels: keepLabels}
	s.streamingLister = streamingLister{client: c, kind: kind, accept: runtime.ContentTypeJSON}
	s.decode = func(data []byte) (runtime.Object, error) { return s.decodeEvent(watch.Added, data) }
	return s
}

func decodeMetadata(data []byte, kind metav1.TypeMeta) (runtime.Object, error) {
	object := &metav1.PartialObjectMetadata{}
	if err := json.Unmarshal(data, object); err != nil {
		return nil, err
	}
	object.TypeMeta = kind
	_, err := stripMetadata(object)
	return object, err
}

// A streamingLister lists one kind in all namespaces, and decodes each item as it arrives.
type streamingLister struct {
	client *Client
	kind   schema.GroupVersionKind
	accept string
	// decode returns what is to be cached of an item.
	decode func(data []byte) (runtime.Object, error)
	// cutShort means that an answer has ended early, as one does that takes the API server too long.
	cutShort bool
}

func (l *streamingLister) request(options metav1.ListOptions) *rest.Request {
	return l.client.get(l.kind).SetHeader("Accept", l.accept).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (l *streamingLister) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if l.cutShort {
		// The API server ignores the limit for the version 0.
		options.ResourceVersion, options.Limit = "", smallPageSize
	}
	body, err := l.request(options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	list, stream := &internalversion.List{}, json.NewDecoder(body)
	err = readObject(stream, map[string]func() error{
		"metadata": func() error { return stream.Decode(&list.ListMeta) },
		"items": func() error {
			return readArray(stream, func(data []byte) error {
				item, err := l.decode(data)
				list.Items = append(list.Items, item)
				return err
			})
		},
	})
	if err != nil {
		l.cutShort = true
		return nil, errors.Wrapf(err, "cannot read the list of %ss", l.kind.Kind)
	}
	l.cutShort = l.cutShort && list.Continue != ""
	return list, nil
}

// A resourceSource lists and watches one of the provider's kinds. It gives stubs for the resources that exceed the budget.
type resourceSource struct {
	streamingLister

	example    client.Object
	budget     *cacheBudget
	keepLabels []string
}

func (s *resourceSource) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Continue == "" {
		s.budget.reset()
	}
	return s.list(ctx, options)
}

func (s *resourceSource) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch, options.AllowWatchBookmarks = true, true
	body, err := s.request(options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	if ptr.Deref(options.SendInitialEvents, false) {
		s.budget.reset()
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(eventDecoder{body, json.NewDecoder(body), s}, reporter), nil
}

func (s *resourceSource) decodeEvent(eventType watch.EventType, data []byte) (runtime.Object, error) {
	if eventType == watch.Error {
		status := &metav1.Status{}
		return status, json.Unmarshal(data, status)
	}
	object := emptyLike(s.example)
	if err := decodeResource(data, object); err != nil {
		return nil, err
	}
	name, size := client.ObjectKeyFromObject(object), Footprint(object)
	switch eventType {
	case watch.Bookmark:
	case watch.Deleted:
		s.budget.admit(name, 0)
	case watch.Added, watch.Modified:
		if !s.budget.admit(name, size) {
			return newStub(object, size, s.keepLabels), nil
		}
	default:
		return nil, errors.New("the answer is not a watch event; check any proxy in front of the control plane")
	}
	return object, nil
}

// An eventDecoder is a watch.Decoder.
type eventDecoder struct {
	body   io.Closer
	stream *json.Decoder
	source *resourceSource
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var eventType watch.EventType
	var data json.RawMessage
	err := readObject(d.stream, map[string]func() error{
		"type":   func() error { return d.stream.Decode(&eventType) },
		"object": func() error { return d.stream.Decode(&data) },
	})
	if err != nil {
		return "", nil, err
	}
	object, err := d.source.decodeEvent(eventType, data)
	return eventType, object, err
}

func (d eventDecoder) Close() { _ = d.body.Close() }

// readObject calls the function of each field of the next JSON object, which must read its value, and skips other fields.
// The object does not count towards the decoder's limit on nesting, which a stored resource may already have reached.
func readObject(stream *json.Decoder, fields map[string]func() error) error {
	return readMembers(stream, '{', func() error {
		token, err := stream.Token()
		if err != nil {
			return err
		}
		if name, _ := token.(string); fields[name] != nil {
			return fields[name]()
		}
		return stream.Decode(&json.RawMessage{})
	})
}

// readArray calls element for each element of the next JSON array. It must not keep data.
func readArray(stream *json.Decoder, element func(data []byte) error) error {
	var data json.RawMessage
	return readMembers(stream, '[', func() error {
		if err := stream.Decode(&data); err != nil {
			return err
		}
		return element(data)
	})
}

// readMembers calls readMember until the next object or array is over. null has no members.
func readMembers(stream *json.Decoder, opening json.Delim, readMember func() error) error {
	token, err := stream.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return errors.Errorf("the answer lacks a %q; check any proxy in front of the control plane", opening)
	}
	for stream.More() {
		if err := readMember(); err != nil {
			return err
		}
	}
	_, err = stream.Token()
	return err
}
