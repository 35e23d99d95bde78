package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/memsize"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var errGone = errors.New("the object does not exist")

func (k *Kind) request(verb string, id inventory.ID) *rest.Request {
	return k.client.cluster.Request(verb, k.GroupVersionResource, id.Namespace).Name(id.Name)
}

// minimalResponse asks for metadata only, if the kind has no status.
func (k *Kind) minimalResponse(request *rest.Request) *rest.Request {
	if hasNoStatus(k.gvk().GroupKind()) {
		return request.SetHeader("Accept", remote.AcceptMetadata)
	}
	return request
}

// send sends a request about one object. It returns errGone if the object does not exist,
// ErrVersionGone if its kind is not served, and ErrChanged if a precondition fails.
func (k *Kind) send(ctx context.Context, id inventory.ID, request *rest.Request) ([]byte, error) {
	response, err := k.client.do(ctx, request)
	resource, name := remote.MissingObject(err)
	switch {
	case name == id.Name && (resource != "namespaces" || IsNamespace(id)):
		return nil, errGone
	case apierrors.IsNotFound(err) && name == "":
		return nil, k.invalidate()
	case apierrors.IsAlreadyExists(err), apierrors.IsConflict(err) && len(fieldConflicts(err)) == 0:
		return nil, ErrChanged
	}
	return response, err
}

// do is remote.Do, and counts a refusal as kept, because a reconcile has one for each object.
func (c *Client) do(ctx context.Context, request *rest.Request) ([]byte, error) {
	response, err := remote.Do(ctx, request)
	if refusal := apierrors.APIStatus(nil); errors.As(err, &refusal) {
		err = cmp.Or(c.keep(refusal.Status()), err)
	}
	return response, err
}

// write is send for a request that expects the object to exist, so a missing one is ErrChanged.
func (k *Kind) write(ctx context.Context, id inventory.ID, request *rest.Request) ([]byte, error) {
	response, err := k.send(ctx, id, request)
	if errors.Is(err, errGone) {
		return nil, ErrChanged
	}
	return response, err
}

// Get reads an object from the server. It returns nil if the server says that there is none.
func (k *Kind) Get(ctx context.Context, id inventory.ID) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	response, err := k.send(ctx, id, k.minimalResponse(k.request(http.MethodGet, id)))
	if errors.Is(err, errGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return k.cacheResponse(id, response)
}

// LabelledNames asks the server which objects of a namespace have the bundle's label.
func (k *Kind) LabelledNames(ctx context.Context, namespace string) (map[string]bool, error) {
	names, holding := map[string]bool{}, answer.Hold(ctx)
	scope := remote.Selector{Resource: k.GroupVersionResource, Namespace: namespace, LabelSelector: k.client.owner.Label, MetadataOnly: true}
	_, err := k.client.cluster.List(ctx, scope, func(data []byte) error {
		metadata, err := decodeMetadata(data)
		names[metadata.Name] = true
		return cmp.Or(err, holding.Keep(metadata.Name))
	})
	return names, err
}

// decodeResponse is decodeLive for a result that the reconcile may keep.
func (k *Kind) decodeResponse(response []byte) (*Live, error) {
	live, err := decodeLive(k.gvk(), response)
	if err != nil {
		return nil, err
	}
	return live, k.client.keep(live)
}

// keep counts a result of which a reconcile has one for each object, in so far as the server has made it larger than ordinary ones are.
func (c *Client) keep(result any) error {
	const ordinary = 2 << 10
	if size := memsize.Of(result); size > ordinary {
		return c.holding.Add(size - ordinary)
	}
	return nil
}

// cacheResponse decodes a response and puts it in the watch cache, so that the next reconcile does not see an older version.
func (k *Kind) cacheResponse(id inventory.ID, response []byte) (*Live, error) {
	live, err := k.decodeResponse(response)
	if cache := k.cache(id.Namespace); err == nil && cache != nil && live.Labelled(k.client.owner) {
		cache.CacheDecoded(k.client.session, types.NamespacedName{Namespace: id.Namespace, Name: id.Name}, live.Version, live)
	}
	return live, err
}

// read returns the full object and its latest state. It fails with ErrChanged if that differs from expected in more than health and version.
func (k *Kind) read(ctx context.Context, expected *Live) ([]byte, *Live, error) {
	response, err := k.write(ctx, expected.ID, k.request(http.MethodGet, expected.ID))
	if err != nil {
		return nil, nil, err
	}
	live, err := decodeLive(k.gvk(), response)
	if err != nil {
		return nil, nil, err
	}
	ignoringHealth := *live
	if ignoringHealth.Health = expected.Health; !sameLive(&ignoringHealth, expected) {
		return nil, nil, ErrChanged
	}
	return response, live, nil
}

// applyRequest turns field validation off to save the server a second parse, which only looks for duplicate keys.
// Server-side apply rejects unknown fields regardless.
func (k *Kind) applyRequest(id inventory.ID, body []byte, force bool) *rest.Request {
	return k.request(http.MethodPatch, id).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(body).
		Param("fieldManager", k.client.owner.Manager).Param("force", strconv.FormatBool(force)).Param("fieldValidation", metav1.FieldValidationIgnore)
}

func dryRun(request *rest.Request) *rest.Request { return request.Param("dryRun", metav1.DryRunAll) }

// A metadataPatch changes marks and managers. In its maps nil removes a key.
type metadataPatch struct {
	Version     string             `json:"resourceVersion"`
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
	Managers    managers           `json:"managedFields,omitempty"`
}

func (k *Kind) patchMetadata(ctx context.Context, id inventory.ID, manager string, patch metadataPatch) ([]byte, error) {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the patch")
	}
	request := k.request(http.MethodPatch, id).SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", manager).Body(body)
	return k.write(ctx, id, k.minimalResponse(request))
}
