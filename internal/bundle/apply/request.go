package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var errGone = errors.New("the object does not exist")

func (k *Kind) request(verb string, id inventory.ID) *rest.Request {
	return k.view.cluster.Request(verb, k.GroupVersionResource, id.Namespace).Name(id.Name)
}

// brief asks for no more of an object than Live needs.
func (k *Kind) brief(request *rest.Request) *rest.Request {
	if hasNoStatus(k.gvk().GroupKind()) {
		return request.SetHeader("Accept", remote.AcceptMetadata)
	}
	return request
}

// send tells apart the meanings of 404 and 409.
func (k *Kind) send(ctx context.Context, id inventory.ID, request *rest.Request) ([]byte, error) {
	answer, err := remote.Do(ctx, request)
	resource, name := missing(err)
	switch {
	case name == id.Name && (resource != "namespaces" || IsNamespace(id)):
		return nil, errGone
	case apierrors.IsNotFound(err) && name == "":
		return nil, k.moved()
	case apierrors.IsAlreadyExists(err), apierrors.IsConflict(err) && len(clashesOf(err)) == 0:
		return nil, ErrChanged
	}
	return answer, err
}

// write is send for a request that takes the object to exist.
func (k *Kind) write(ctx context.Context, id inventory.ID, request *rest.Request) ([]byte, error) {
	answer, err := k.send(ctx, id, request)
	if errors.Is(err, errGone) {
		return nil, ErrChanged
	}
	return answer, err
}

// Get reads an object from the server. It returns nil if the server says that there is none.
func (k *Kind) Get(ctx context.Context, id inventory.ID) (*Live, error) {
	answer, err := k.send(ctx, id, k.brief(k.request(http.MethodGet, id)))
	if errors.Is(err, errGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return k.record(id, answer)
}

// LabelledNames asks the server which objects of a namespace have the bundle's label.
func (k *Kind) LabelledNames(ctx context.Context, namespace string) (map[string]bool, error) {
	names := map[string]bool{}
	scope := remote.Scope{Resource: k.GroupVersionResource, Namespace: namespace, LabelSelector: k.view.holder.Label, MetadataOnly: true}
	_, err := k.view.cluster.List(ctx, scope, func(data []byte) error {
		metadata, err := decodeMetadata(data)
		names[metadata.Name] = true
		return err
	})
	return names, err
}

// record decodes an answer, and puts it in the cache ahead of the watch.
func (k *Kind) record(id inventory.ID, answer []byte) (*Live, error) {
	live, err := decodeLive(k.gvk(), answer)
	if cache := k.cache(id.Namespace); err == nil && cache != nil && live.Labelled(k.view.holder) {
		cache.Put(k.view.session, types.NamespacedName{Namespace: id.Namespace, Name: id.Name}, live.Version, live)
	}
	return live, err
}

// read returns the whole of an object that is still the one that was judged, and its latest state.
func (k *Kind) read(ctx context.Context, judged *Live) ([]byte, *Live, error) {
	answer, err := k.write(ctx, judged.ID, k.request(http.MethodGet, judged.ID))
	if err != nil {
		return nil, nil, err
	}
	live, err := decodeLive(k.gvk(), answer)
	if err != nil {
		return nil, nil, err
	}
	healthAside := *live
	if healthAside.Ailment = judged.Ailment; !sameLive(&healthAside, judged) {
		return nil, nil, ErrChanged
	}
	return answer, live, nil
}

// applyRequest spares the server a second parse of the body, which only looks for repeated keys.
// An apply refuses unknown fields whatever fieldValidation says.
func (k *Kind) applyRequest(id inventory.ID, body []byte, force bool) *rest.Request {
	return k.request(http.MethodPatch, id).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(body).
		Param("fieldManager", k.view.holder.Manager).Param("force", strconv.FormatBool(force)).Param("fieldValidation", metav1.FieldValidationIgnore)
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
	return k.write(ctx, id, k.brief(request))
}
