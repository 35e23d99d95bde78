package examples_test

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A validator has the API server judge YAML. It uses server-side apply, which refuses unknown fields.
type validator struct {
	env     *framework.Env
	foreign map[schema.GroupKind]*unstructured.Unstructured
	// minimal has the object of each kind that fragments are merged into.
	minimal map[string]*unstructured.Unstructured
	dir     string
}

func newValidator(t *testing.T) *validator {
	t.Helper()
	v := &validator{env: framework.New(t), foreign: foreignCRDs(t), minimal: map[string]*unstructured.Unstructured{}, dir: t.TempDir()}
	objects, err := readObjects(filepath.Join("testdata", "minimal.yaml"))
	framework.Check(t, err)
	for _, o := range objects {
		v.minimal[o.GetKind()] = o
	}
	return v
}

// objects validates a stream of whole objects.
func (v *validator) objects(ctx context.Context, text string) error {
	objects, err := stack.Parse(text)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return errors.New("it holds no object")
	}
	for i, o := range objects {
		if o.GetAPIVersion() == "" || o.GetKind() == "" || o.GetName() == "" {
			return errors.Errorf("document %d lacks apiVersion, kind or metadata.name; the fence of a fragment must name a kind and a path", i+1)
		}
		if err := v.object(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// fragment validates a map whose keys belong at a path of a kind, or a list that is the value at that path.
func (v *validator) fragment(ctx context.Context, kind, path, text string) error {
	if v.minimal[kind] == nil {
		return errors.Errorf("testdata/minimal.yaml has no %s to merge the fragment into", kind)
	}
	o := v.minimal[kind].DeepCopy()
	// As the value of a key, a list parses like a map, and a second document is an error instead of being dropped.
	wrapped, err := stack.Parse("fragment:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
	if err != nil {
		return err
	}
	if err := merge(o.Object, strings.FieldsFunc(path, func(r rune) bool { return r == '.' }), wrapped[0].Object["fragment"]); err != nil {
		return errors.Wrapf(err, "cannot merge the fragment at %s", path)
	}
	return v.object(ctx, o)
}

func merge(object map[string]any, path []string, fragment any) error {
	if list, ok := fragment.([]any); ok && len(path) > 0 {
		return unstructured.SetNestedSlice(object, list, path...)
	}
	fields, ok := fragment.(map[string]any)
	if !ok {
		return errors.New("it is neither a map nor the list at a path")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := unstructured.SetNestedField(object, fields[key], append(slices.Clone(path), key)...); err != nil {
			return err
		}
	}
	// A fragment that shows labels or annotations need not repeat the name.
	if _, found, _ := unstructured.NestedFieldNoCopy(object, "metadata", "name"); !found {
		return unstructured.SetNestedField(object, "fragment", "metadata", "name")
	}
	return nil
}

func (v *validator) object(ctx context.Context, o *unstructured.Unstructured) error {
	if slices.Contains(parsedOnly, o.GroupVersionKind()) {
		return nil
	}
	// A CRD costs the server time, so only those that are used get installed.
	if crd := v.foreign[o.GroupVersionKind().GroupKind()]; crd != nil {
		if _, err := v.env.Client().IsObjectNamespaced(o); err != nil {
			if err := v.env.InstallCRDs(ctx, crd); err != nil {
				return err
			}
		}
	}
	if namespace := o.GetNamespace(); namespace != "" {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return errors.Errorf("invalid namespace %q: %s", namespace, problems[0])
		}
		o.SetNamespace(v.env.Namespace)
	}
	if err := v.env.ApplyObject(ctx, v.env.Namespace, o.DeepCopy(), client.DryRunAll); err != nil {
		return err
	}
	if o.Object["status"] != nil && o.GroupVersionKind().Group == stack.Group {
		return v.status(ctx, o.GetKind(), o.Object["status"])
	}
	return nil
}

// status validates a status, whose values the server checks only on an object that exists. That object is paused.
func (v *validator) status(ctx context.Context, kind string, status any) error {
	if v.minimal[kind] == nil {
		return errors.Errorf("testdata/minimal.yaml has no %s to give the status to", kind)
	}
	o := v.minimal[kind].DeepCopy()
	o.SetName("has-a-status")
	o.SetNamespace(v.env.Namespace)
	o.SetAnnotations(map[string]string{"crossplane.io/paused": "true"})
	if err := v.env.ApplyObject(ctx, v.env.Namespace, o.DeepCopy()); err != nil {
		return err
	}
	o.Object["status"] = status
	err := v.env.Client().Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner(stack.UserAgent), client.ForceOwnership, client.DryRunAll)
	return errors.Wrapf(err, "cannot apply the status of %s", kind)
}

// clusterFile has the real binary read a file for the flag --cluster.
func (v *validator) clusterFile(ctx context.Context, text string) error {
	provider, err := framework.BuildProvider(ctx)
	if err != nil {
		return err
	}
	bundle, err := v.minimal["ManifestBundle"].MarshalJSON()
	if err != nil {
		return err
	}
	if err := stack.WriteFiles(v.dir, map[string][]byte{"bundle.yaml": bundle, "cluster.yaml": []byte(text)}); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, provider, "render", "--cluster", "cluster.yaml", "bundle.yaml")
	cmd.Dir = v.dir
	out, err := cmd.CombinedOutput()
	return errors.Wrapf(err, "provider render refuses it: %s", out)
}
