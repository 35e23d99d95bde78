package apply

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A Difference is what applying an object would change.
type Difference struct {
	// Paths are JSON pointers to the fields that would change, apart from the bundle's marks.
	Paths []string
	// MissingFields means that the bundle does not manage all of its fields yet, so drift in one could go unnoticed.
	MissingFields bool
}

// Compare finds what applying o would change, by a dry run. If the credential may not send one, it compares the
// render with the live object, which cannot show what the server would normalise or remove.
func (k *Kind) Compare(ctx context.Context, o Object, expected *Live, own bool) (Difference, error) {
	before, live, err := k.read(ctx, expected)
	if err != nil {
		return Difference{}, err
	}
	current, body, err := k.prepareDryRun(o, before, live, own)
	if err != nil {
		return Difference{}, err
	}
	after, err := k.write(ctx, o.ID, dryRun(k.applyRequest(o.ID, body, true)))
	estimated := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch resource")
	if estimated {
		after, err = body, nil
	}
	if err != nil {
		return Difference{}, err
	}
	wanted, err := decodeObject(after)
	if err != nil {
		return Difference{}, err
	}
	return Difference{Paths: changedPaths(stripServerFields(current), stripServerFields(wanted), "", estimated), MissingFields: estimated || k.gainsFields(o, before, after)}, nil
}

// prepareDryRun returns the decoded live object and the request body that applies o over it.
func (k *Kind) prepareDryRun(o Object, data []byte, live *Live, own bool) (current jsontree.Object, body []byte, err error) {
	// body reuses and modifies parts of source, so the object is decoded a second time for the caller.
	source, err := decodeObject(data)
	if err != nil {
		return nil, nil, err
	}
	if body, err = o.body(k.client.owner, own, source, live.precondition()); err != nil {
		return nil, nil, err
	}
	current, err = decodeObject(data)
	return current, body, err
}

// Conflicts returns the fields of o that other field managers have set to other values.
func (k *Kind) Conflicts(ctx context.Context, o Object, live *Live, own bool) []FieldConflict {
	current, _, err := k.readTree(ctx, live)
	if err != nil && len(o.Ignore) > 0 {
		return nil
	}
	// No precondition: the object keeps changing, and a dry run is harmless.
	body, err := o.body(k.client.owner, own, current, precondition{})
	if err != nil {
		return nil
	}
	_, err = k.write(ctx, o.ID, dryRun(k.minimalResponse(k.applyRequest(o.ID, body, false))))
	return fieldConflicts(err)
}

// gainsFields reports whether an apply makes the bundle the manager of new fields, other than ignored ones.
func (k *Kind) gainsFields(o Object, before, after []byte) bool {
	owned := func(data []byte) *fieldpath.Set {
		metadata, _ := decodeMetadata(data)
		return managers(metadata.ManagedFields).applied(k.client.owner.Manager)
	}
	gains := false
	owned(after).Difference(owned(before)).Iterate(func(field fieldpath.Path) { gains = gains || !o.isIgnored(field) })
	return gains
}

// stripServerFields removes the status, the metadata that the server maintains, and the bundles' marks.
func stripServerFields(object jsontree.Object) jsontree.Object {
	delete(object, "status")
	metadata := jsontree.Ensure(object, "metadata")
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, key)
	}
	for _, section := range []string{"labels", "annotations"} {
		keys := jsontree.Ensure(metadata, section)
		maps.DeleteFunc(keys, func(key string, _ any) bool { return isMark(key) })
		// The server keeps this one up to date for kubectl.
		delete(keys, "kubectl.kubernetes.io/last-applied-configuration")
	}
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
	case !reflect.DeepEqual(before, after):
		return []string{at}
	}
	return paths
}
