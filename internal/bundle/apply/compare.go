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
)

// A Difference is what applying an object would change.
type Difference struct {
	// Paths are JSON pointers to the fields that would change, apart from the bundle's marks.
	Paths []string
	// Loose says that the bundle does not hold all of its fields, so a change to one could pass unseen.
	Loose bool
}

// Compare tries applying o over live, and writes nothing. Where even a dry run is forbidden it compares
// the render with the object itself, which cannot tell what the server would normalise or remove.
func (k *Kind) Compare(ctx context.Context, o Object, judged *Live, own bool) (Difference, error) {
	before, live, err := k.read(ctx, judged)
	if err != nil {
		return Difference{}, err
	}
	current, body, err := k.draft(o, before, live, own)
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
	wanted, err := decodeTree(after)
	if err != nil {
		return Difference{}, err
	}
	return Difference{Paths: changedPaths(content(current), content(wanted), "", estimated), Loose: estimated || k.gainsFields(o, before, after)}, nil
}

func (k *Kind) draft(o Object, data []byte, live *Live, own bool) (current tree, body []byte, err error) {
	// The body may take over parts of the tree that it is given, and change them.
	source, err := decodeTree(data)
	if err != nil {
		return nil, nil, err
	}
	if body, err = o.body(k.view.holder, own, source, live.precondition()); err != nil {
		return nil, nil, err
	}
	current, err = decodeTree(data)
	return current, body, err
}

// Rivals returns the fields of o to which other managers have given other values.
func (k *Kind) Rivals(ctx context.Context, o Object, live *Live, own bool) []Clash {
	current, _, err := k.readTree(ctx, live)
	if err != nil && len(o.Ignore) > 0 {
		return nil
	}
	// The object is changing all the time, and a dry run needs no precondition.
	body, err := o.body(k.view.holder, own, current, precondition{})
	if err != nil {
		return nil
	}
	_, err = k.write(ctx, o.ID, dryRun(k.brief(k.applyRequest(o.ID, body, false))))
	return clashesOf(err)
}

// gainsFields reports whether an apply gives the bundle fields that it did not hold, other than ignored ones.
func (k *Kind) gainsFields(o Object, before, after []byte) bool {
	held := func(data []byte) *fieldpath.Set {
		metadata, _ := decodeMetadata(data)
		return managers(metadata.ManagedFields).applied(k.view.holder.Manager)
	}
	gains := false
	held(after).Difference(held(before)).Iterate(func(field fieldpath.Path) { gains = gains || !o.isIgnored(field) })
	return gains
}

// content strips an object of what the server and the bundle's marks add to it.
func content(object tree) tree {
	delete(object, "status")
	metadata := branch(object, "metadata")
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, key)
	}
	for _, section := range []string{"labels", "annotations"} {
		keys := branch(metadata, section)
		maps.DeleteFunc(keys, func(key string, _ any) bool { return isMark(key) })
		// The server keeps this one up to date for kubectl.
		delete(keys, "kubectl.kubernetes.io/last-applied-configuration")
	}
	return object
}

// changedPaths returns where two values differ, in order. If partial, what after leaves out or leaves empty is no difference.
func changedPaths(before, after any, at string, partial bool) []string {
	var paths []string
	oldMap, wasMap := before.(tree)
	newMap, isMap := after.(tree)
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
			paths = append(paths, changedPaths(oldMap[key], newMap[key], at+"/"+pointerEscape.Replace(key), partial)...)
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
