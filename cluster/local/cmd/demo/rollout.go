package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/pkg/errors"
)

const (
	exampleSet = "manifestbundleset/quota"
	canary     = "sandbox"
	// goodPods is the value in the example. The API server refuses a quota of badPods.
	goodPods, badPods = "50", "-1"
)

// limits is the example's ConfigMap on one cluster. Its version changes with every write, even one that is undone.
type limits struct{ pods, version string }

// rollBackBadRevision puts a set on both clusters, and then gives it a value that fails on the canary.
func rollBackBadRevision(ctx context.Context, d *demo) error {
	heading("Putting one bundle on both clusters, with the virtual cluster as the canary")
	waitReady := []string{"wait", exampleSet, "--for=condition=Ready", "--timeout=" + waitTimeout.String()}
	getSets := []string{"get", "manifestbundlesets"}
	if err := d.onControlPlane(ctx,
		[]string{"label", "vcluster/" + canary, "ring=canary"},
		[]string{"apply", "-f", filepath.Join(d.stack.Root, "examples", "manifestbundleset", "canary.yaml")},
		waitReady, getSets,
	); err != nil {
		return err
	}
	before, err := d.readLimits(ctx)
	if err != nil {
		return err
	}

	heading("Rolling out a bad revision, which stops at the canary and is rolled back")
	if err := d.onControlPlane(ctx, setPods(badPods), waitStatus("phase", "RolledBack"), waitStatus("ready", "2"), getSets,
		[]string{"get", exampleSet, `--output=jsonpath={.status.conditions[?(@.type=="Ready")].message}`},
	); err != nil {
		return err
	}
	after, err := d.readLimits(ctx)
	if err != nil {
		return err
	}
	if err := checkRollback(before, after); err != nil {
		return err
	}
	proven("the canary had the bad revision and is back at " + goodPods + " pods. Nothing was written to the other cluster.")

	heading("Undoing the edit")
	return d.onControlPlane(ctx, setPods(goodPods), waitReady, getSets)
}

func setPods(pods string) []string {
	return []string{"patch", "configmap/quota-values", "--patch", `{"data":{"values.yaml":"pods: ` + pods + `"}}`}
}

func waitStatus(field, value string) []string {
	return []string{"wait", exampleSet, "--for=jsonpath={.status.atProvider." + field + "}=" + value, "--timeout=" + waitTimeout.String()}
}

func checkRollback(before, after map[string]limits) error {
	for cluster, now := range after {
		switch written := now.version != before[cluster].version; {
		case now.pods != goodPods:
			return errors.Errorf("%s has a limit of %s pods after the rollback, and not %s", cluster, now.pods, goodPods)
		case written && cluster != canary:
			return errors.Errorf("the bad revision has reached %s", cluster)
		case !written && cluster == canary:
			return errors.New("the bad revision has not reached the canary")
		}
	}
	return nil
}

func (d *demo) readLimits(ctx context.Context) (map[string]limits, error) {
	found := map[string]limits{}
	for _, cluster := range []string{"edge", canary} {
		kubeconfig, err := d.savedKubeconfig(cluster)
		if err != nil {
			return nil, err
		}
		out, err := d.stack.Run(ctx, kubeconfig, "kubectl", "--namespace=apps", "get", "configmap/limits", "--output=jsonpath={.data.pods} {.metadata.resourceVersion}")
		var l limits
		if err == nil {
			_, err = fmt.Sscan(out, &l.pods, &l.version)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read the limits on %s", cluster)
		}
		found[cluster] = l
	}
	return found, nil
}
