package apply

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A Difference is what applying an object would change.
type Difference struct {
	// Paths are JSON pointers to the fields that would change, apart from the bundle's marks.
	Paths []string
	// MissingFields means that the bundle does not manage all of its fields yet, so drift in one could go unnoticed.
	MissingFields bool
}

// Compare finds what Update or TakeOver would change, by dry runs. If the credential may not send one, or o is applied
// and the cluster refuses it now, it compares the render with the live object, which cannot show what the server would normalise.
func (k *Kind) Compare(ctx context.Context, o Object, expected *Live, own bool) (Difference, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	difference, err := k.compare(ctx, o, expected, own)
	if err != nil {
		return difference, err
	}
	return difference, k.client.keep(difference)
}

func (k *Kind) compare(ctx context.Context, o Object, expected *Live, own bool) (Difference, error) {
	u, err := k.startComparison(ctx, o, expected, own)
	if err != nil {
		return Difference{}, err
	}
	if u.refusal != nil && (o.Applied || forbidsDryRun(u.refusal)) {
		return Difference{Paths: u.estimate(), MissingFields: true}, nil
	}
	if err := u.plan(ctx); err != nil {
		if o.Applied && !isInconclusive(err) {
			return Difference{Paths: u.pointers(u.merged.dropped)}, nil
		}
		return Difference{}, err
	}
	paths := contentChanges(u.current, u.result, false)
	if o.Applied {
		paths, err = u.withoutAdmissionChanges(ctx, paths)
	}
	return Difference{Paths: paths, MissingFields: u.refusal != nil || u.gainsFields()}, err
}

// startComparison starts the update or the take-over that the object needs.
func (k *Kind) startComparison(ctx context.Context, o Object, expected *Live, own bool) (*update, error) {
	s := k.successionOf(o, expected, own)
	s.takeOver = own && expected.OwnerMark != k.client.owner.Mark
	return k.startUpdate(ctx, o, expected, s)
}

// forbidsDryRun reports whether RBAC has refused an apply, whatever its content.
func forbidsDryRun(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "cannot patch resource")
}

// withoutAdmissionChanges drops the paths that are right although a write would change them. A webhook
// may change a dry run where the live object is as rendered, or have changed a rendered value on the create only.
func (u *update) withoutAdmissionChanges(ctx context.Context, paths []string) ([]string, error) {
	asked := contentChanges(u.current, u.merged.object, false)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !slices.ContainsFunc(asked, func(other string) bool { return overlap(path, other) })
	})
	if len(paths) == 0 || u.gainsFields() {
		return paths, nil
	}
	fresh, err := u.tryFresh(ctx)
	return slices.DeleteFunc(paths, func(path string) bool {
		steps := jsontree.ParsePointer(path)
		created, exists := jsontree.Lookup(fresh, steps...)
		live, _ := jsontree.Lookup(u.current, steps...)
		rendered, _ := jsontree.Lookup(u.desired, steps...)
		return exists && reflect.DeepEqual(created, live) && !reflect.DeepEqual(created, rendered)
	}), err
}

// estimate returns the paths at which the live object differs from the render, without the server's help.
func (u *update) estimate() []string {
	dropped := slices.Concat(u.merged.aliases, u.headless())
	if !u.object.Applied {
		applied := u.entries.applied(u.manager)
		dropped = append(dropped, slices.DeleteFunc(slices.Clone(u.merged.dropped), func(field fieldpath.Path) bool { return !coverageAt(applied, field).any() })...)
	}
	paths := append(contentChanges(u.current, u.merged.object, true), u.pointers(dropped)...)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// pointers returns sorted JSON pointers to fields of the live object, apart from the bundles' marks.
func (u *update) pointers(fields []fieldpath.Path) []string {
	var pointers []string
	for _, field := range fields {
		if _, path, found := locate(u.current, field); found && !isMark(metadataKey(field)) {
			pointers = append(pointers, path.Pointer())
		}
	}
	slices.Sort(pointers)
	return slices.Compact(pointers)
}

// overlap reports whether one JSON pointer leads to or through the other.
func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// Conflicts returns the fields of o that other field managers have set to other values.
func (k *Kind) Conflicts(ctx context.Context, o Object, live *Live, own bool) []FieldConflict {
	ctx, end := answer.WithScope(ctx)
	defer end()
	current, _, err := k.readTree(ctx, live)
	if err != nil && len(o.Ignore) > 0 {
		return nil
	}
	desired, err := o.desired(k.client.owner, own, current)
	if err != nil {
		return nil
	}
	// No precondition: the object keeps changing, and a dry run is harmless.
	return fieldConflicts(k.tryWithoutForce(ctx, o.ID, desired, precondition{}))
}

// gainsFields reports whether the apply makes the bundle the manager of new fields, other than ignored ones.
func (u *update) gainsFields() bool {
	return !filter(u.appliedFields.Difference(u.entries.applied(u.manager)), func(field fieldpath.Path) bool { return !u.object.isIgnored(field) }).Empty()
}

// contentChanges is changedPaths for two whole objects, apart from what stripServerFields removes.
func contentChanges(before, after jsontree.Object, partial bool) []string {
	return changedPaths(stripServerFields(before), stripServerFields(after), "", partial)
}

// stripServerFields returns a shallow copy without the status, the metadata that the server maintains, and the bundles' marks.
func stripServerFields(object jsontree.Object) jsontree.Object {
	metadata := jsontree.Object{}
	maps.Copy(metadata, jsontree.GetAs[jsontree.Object](object, "metadata"))
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, key)
	}
	for _, section := range []string{"labels", "annotations"} {
		keys := jsontree.Clone(jsontree.GetAs[jsontree.Object](metadata, section))
		// The server keeps the last applied configuration up to date for kubectl.
		maps.DeleteFunc(keys, func(key string, _ any) bool { return isMark(key) || key == corev1.LastAppliedConfigAnnotation })
		metadata[section] = keys
	}
	object = maps.Clone(object)
	delete(object, "status")
	object["metadata"] = metadata
	return object
}

// changedPaths returns sorted JSON pointers to where two values differ. With partial, fields that are missing or empty in after are skipped.
func changedPaths(before, after any, at string, partial bool) []string {
	var paths []string
	oldMap, wasMap := before.(jsontree.Object)
	newMap, isMap := after.(jsontree.Object)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil && !partial):
		keys := slices.Collect(maps.Keys(newMap))
		if !partial {
			keys = slices.AppendSeq(keys, maps.Keys(oldMap))
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = append(paths, changedPaths(oldMap[key], newMap[key], at+jsontree.Path{key}.Pointer(), partial)...)
		}
		if len(keys) == 0 && wasMap != isMap && !partial {
			return []string{at}
		}
	case wasList && isList && len(oldList) == len(newList):
		for i := range newList {
			paths = append(paths, changedPaths(oldList[i], newList[i], at+"/"+strconv.Itoa(i), partial)...)
		}
	case partial && (after == nil || before == nil && (isList && len(newList) == 0 || reflect.ValueOf(after).IsZero())):
	case partial && isSameQuantity(at, before, after):
	case !reflect.DeepEqual(before, after):
		return []string{at}
	}
	return paths
}

// quantityField matches the pointers of the fields in which the server respells an amount, such as 1000m as 1.
var quantityField = regexp.MustCompile(`/(limits|requests|hard|capacity|overhead|podFixed|min|max|default|defaultRequest|maxLimitRequestRatio)/[^/]+$|/(sizeLimit|divisor|averageValue|target/value)$`)

func isSameQuantity(at string, before, after any) bool {
	if !quantityField.MatchString(at) {
		return false
	}
	a, errA := parseQuantity(fmt.Sprint(before))
	b, errB := parseQuantity(fmt.Sprint(after))
	return errA == nil && errB == nil && a.Cmp(b) == 0
}
