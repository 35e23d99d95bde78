package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const waitTimeout = 5 * time.Minute

func allReady(resources []stack.Object) error {
	if len(resources) == 0 {
		return errors.New("there is no resource")
	}
	for _, o := range resources {
		if !o.Ready() {
			return errors.New(o.Summary())
		}
	}
	return nil
}

func allGone(resources []stack.Object) error {
	if len(resources) > 0 {
		return errors.New("not deleted: " + resources[0].Summary())
	}
	return nil
}

// printProgress prints each change in the managed resources' state until done returns nil.
func (d *demo) printProgress(ctx context.Context, done func([]stack.Object) error) error {
	start := time.Now()
	return stack.Retry(ctx, waitTimeout, func() error {
		resources, err := d.listManaged(ctx)
		if err != nil {
			return err
		}
		states := map[string]string{}
		for name := range d.shown {
			states[name] = "Gone"
		}
		for _, o := range resources {
			states[o.GetKind()+"/"+o.GetName()] = describeState(o)
		}
		for _, name := range slices.Sorted(maps.Keys(states)) {
			if states[name] != d.shown[name] {
				fmt.Printf("  %5.1fs  %-37s %s\n", time.Since(start).Seconds(), name, states[name])
			}
		}
		d.shown = states
		return done(resources)
	})
}

func describeState(o stack.Object) string {
	c := o.Condition("Ready")
	switch synced := o.Condition("Synced"); {
	case synced.Status == "False":
		c = synced
	case o.GetDeletionTimestamp() != nil && c.Status == "True":
		return "Deleting"
	case o.Ready():
		return "Ready"
	}
	if c.Message == "" {
		return c.Reason
	}
	return c.Reason + ": " + c.Message
}

func (d *demo) listManaged(ctx context.Context) ([]stack.Object, error) {
	crds, err := d.stack.CRDs()
	if err != nil {
		return nil, err
	}
	var resources []stack.Object
	for _, crd := range crds {
		items, err := d.control.List(ctx, stack.DefinedKind(crd), "")
		if err != nil {
			return nil, err
		}
		for i := range items {
			if o := (stack.Object{Unstructured: &items[i]}); o.Field("spec.forProvider") != nil {
				resources = append(resources, o)
			}
		}
	}
	return resources, nil
}
