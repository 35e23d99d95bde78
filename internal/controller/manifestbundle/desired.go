package manifestbundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const defaultNamespace = "default"

// desired is a render, kept for as long as its input stays the same.
type desired struct {
	input, revision string
	// objects are in the order of applying.
	objects []*rendered
	// defines holds the kinds of the render's CRDs.
	defines map[schema.GroupVersionKind]inventory.ID
	// secrets are the values that no message may hold, in order.
	secrets []string
}

// A rendered object has a namespace even if its kind has none, which only the cluster can say.
type rendered struct {
	render.Object

	id      inventory.ID
	gvk     schema.GroupVersionKind
	content [sha256.Size]byte
	// vanishes says that it is a Job that the cluster deletes when it is done.
	vanishes bool
}

func (o *rendered) origin() string { return fmt.Sprintf("%s line %d", o.Source, o.Line) }

// render brings b.desired up to date, and hides its secret values for this pass.
func (b *bundle) render(ctx context.Context) error {
	defer b.hideSecrets()
	var err error
	if b.inputs, err = ReadInputs(ctx, b.scope.Reader, *b.spec); err != nil {
		return err
	}
	digest := b.inputs.Digest()
	if known := b.memory.desired; known != nil && known.input == digest {
		b.desired = known
		return nil
	}
	result, err := b.renderer.Render(ctx, b.inputs.Input)
	if errors.Is(err, render.ErrBusy) || ctx.Err() != nil {
		return condition.Pendingf(v1alpha1.ReasonApplying, "%w", cmp.Or(err, ctx.Err()))
	}
	if err != nil {
		return b.failRender(err)
	}
	b.desired = newDesired(result, cmp.Or(b.spec.Namespace, defaultNamespace))
	b.desired.input, b.desired.secrets = digest, result.Secrets
	b.memory.replaceDesired(b.desired)
	return nil
}

func (b *bundle) failRender(err error) error {
	b.scope.NotReady(v1alpha1.ReasonRenderFailed, err.Error())
	return condition.Failf(v1alpha1.ReasonRenderFailed, "%w", err)
}

func newDesired(result render.Result, namespace string) *desired {
	d := &desired{revision: result.Revision, defines: map[schema.GroupVersionKind]inventory.ID{}}
	for _, object := range result.Objects {
		o := &rendered{Object: object, gvk: schema.FromAPIVersionAndKind(object.APIVersion, object.Kind), content: sha256.Sum256(object.JSON)}
		o.id = inventory.ID{Group: o.gvk.Group, Kind: o.Kind, Namespace: cmp.Or(o.Namespace, namespace), Name: o.Name}
		d.study(o)
		d.objects = append(d.objects, o)
	}
	slices.SortStableFunc(d.objects, func(a, b *rendered) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(apply.StageOf(a.id), apply.StageOf(b.id)))
	})
	return d
}

// study reads what the order of work depends on. A malformed object is left for the cluster to refuse.
func (d *desired) study(o *rendered) {
	switch {
	case apply.IsJob(o.id):
		var job struct {
			Spec struct {
				Lifetime *int64 `json:"ttlSecondsAfterFinished"`
			} `json:"spec"`
		}
		o.vanishes = json.Unmarshal(o.JSON, &job) == nil && job.Spec.Lifetime != nil
	case apply.IsCRD(o.id):
		var definition apply.Definition
		_ = json.Unmarshal(o.JSON, &definition)
		for _, gvk := range definition.Served() {
			d.defines[gvk] = inventory.ID{Group: o.id.Group, Kind: o.Kind, Name: o.Name}
		}
	}
}

// allowsDataLoss reports whether the object may be replaced although what it holds goes with it.
func (o *rendered) allowsDataLoss() bool {
	var object struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	return json.Unmarshal(o.JSON, &object) == nil && object.Metadata.Annotations[v1alpha1.AnnotationAllowDataLoss] == "true"
}

// ignoredPaths returns the pointers of every rule that matches an object.
func ignoredPaths(rules []v1alpha1.IgnoreRule, id inventory.ID) []string {
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	var paths []string
	for _, rule := range rules {
		if matches(rule.Group, id.Group) && matches(rule.Kind, id.Kind) && matches(rule.Namespace, id.Namespace) && matches(rule.Name, id.Name) {
			paths = append(paths, rule.Paths...)
		}
	}
	return paths
}
