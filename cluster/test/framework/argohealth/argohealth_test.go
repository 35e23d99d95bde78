package argohealth

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// The objects are at generation 2.
const (
	ready        = `{type: Ready, status: "True", reason: Available, observedGeneration: 2}`
	oldReady     = `{type: Ready, status: "True", reason: Available, observedGeneration: 1}`
	defaultReady = `{type: Ready, status: Unknown, reason: Pending}`
	waiting      = `{type: Ready, status: "False", reason: Updating, message: 40% done, observedGeneration: 2}`
	hibernated   = `{type: Ready, status: "False", reason: Hibernated, observedGeneration: 2}`
	synced       = `{type: Synced, status: "True", reason: ReconcileSuccess, observedGeneration: 2}`
	failed       = `{type: Synced, status: "False", reason: NotOwned, message: it is taken, observedGeneration: 2}`
	oldFailed    = `{type: Synced, status: "False", reason: NotOwned, message: it is taken, observedGeneration: 1}`
	paused       = `{type: Synced, status: "False", reason: ReconcilePaused, observedGeneration: 2}`

	pauseAnnotation = `; annotations: {crossplane.io/paused: "true"}`
)

type testCase struct {
	status string
	want   Health
}

const latest = " (the resource's conditions and events have the latest)"

// since returns a Ready condition that has had its status for a while.
func since(status, reason string, age time.Duration) string {
	return fmt.Sprintf(`{type: Ready, status: %q, reason: %s, observedGeneration: 2, lastTransitionTime: %q}`, status, reason, time.Now().Add(-age).UTC().Format(time.RFC3339))
}

// check gives each case's status to an object of each kind. Text after "; " in a status is added to the object's metadata.
func check(t *testing.T, group string, kinds []string, cases map[string]testCase) {
	t.Helper()
	spec := "{parameters: {nodes: 3, zones: [a]}}"
	if group == stack.Group {
		spec = "{forProvider: {}, managementPolicies: ['*']}"
	}
	for _, kind := range kinds {
		for name, c := range cases {
			t.Run(kind+"/"+name, func(t *testing.T) {
				status, metadata, _ := strings.Cut(c.status, "; ")
				objects, err := stack.Parse(fmt.Sprintf(
					"apiVersion: %s/v1alpha1\nkind: %s\nmetadata: {generation: 2, %s}\nspec: %s\nstatus: %s", group, kind, metadata, spec, status))
				if err != nil {
					t.Fatal(err)
				}
				got, err := Of(t.Context(), objects[0])
				if err != nil {
					t.Fatal(err)
				}
				if c.want.Message != "" {
					c.want.Message += latest
				}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
			})
		}
	}
}

func conditions(readiness, sync string) string {
	return "conditions: [" + readiness + ", " + sync + "]"
}

func TestManagedResources(t *testing.T) {
	unseen := Health{"Progressing", "waiting for this change to be seen"}
	status := func(readiness, sync string) string { return "{" + conditions(readiness, sync) + "}" }
	check(t, stack.Group, []string{"Shoot", "RKE1Cluster", "RKE2Cluster", "VCluster", "ExternalCluster", "ClusterAccess", "ManifestBundle", "ManifestBundleSet", "KubeconfigMerge"}, map[string]testCase{
		"no status":                {"null", unseen},
		"the default status":       {"{conditions: [" + defaultReady + "]}", unseen},
		"ready":                    {status(ready, synced), Health{Status: "Healthy"}},
		"ready before an edit":     {status(oldReady, synced), unseen},
		"failed before an edit":    {status(oldReady, oldFailed), unseen},
		"waiting":                  {status(waiting, synced), Health{"Progressing", "40% done"}},
		"failed while still ready": {status(ready, failed), Health{"Degraded", "it is taken"}},
		"hibernated":               {status(hibernated, synced), Health{"Healthy", "Hibernated"}},
		"paused":                   {status(waiting, paused) + pauseAnnotation, Health{"Healthy", "ReconcilePaused"}},
		"just resumed":             {status(ready, paused), unseen},
		"held by its policies":     {status(since("False", "HeldByPolicy", 0), synced), Health{"Healthy", "HeldByPolicy"}},
		"an input is late":         {status(since("False", "WaitingForInput", 10*time.Second), synced), Health{"Progressing", "WaitingForInput"}},
		"an input stays missing":   {status(since("False", "WaitingForInput", 61*time.Second), synced), Health{"Degraded", "WaitingForInput"}},
		"a cluster stays down":     {status(since("False", "ClusterUnreachable", time.Hour), synced), Health{"Degraded", "ClusterUnreachable"}},
		"a pod does not start":     {status(since("False", "PodNotStarting", time.Hour), synced), Health{"Degraded", "PodNotStarting"}},
		"slow to create":           {status(since("False", "Creating", time.Hour), synced), Health{"Progressing", "Creating"}},
	})
}

func failedFor(reason string) string {
	isFalse := func(conditionType string) string {
		return fmt.Sprintf(`{type: %s, status: "False", reason: %s, message: why, observedGeneration: 2}`, conditionType, reason)
	}
	return "{" + conditions(isFalse("Ready"), isFalse("Synced")) + "}"
}

func TestBundleThatFailsOrWaitsForAnother(t *testing.T) {
	check(t, stack.Group, []string{"ManifestBundle", "ManifestBundleSet"}, map[string]testCase{
		"Failed":               {failedFor("Failed"), Health{"Degraded", "why"}},
		"DependencyCycle":      {failedFor("DependencyCycle"), Health{"Degraded", "why"}},
		"WaitingForDependency": {"{" + conditions(since("False", "WaitingForDependency", 0), synced) + "}", Health{"Progressing", "WaitingForDependency"}},
	})
}

func TestRollouts(t *testing.T) {
	// Ready has been false for an hour. The spec was changed just now, which must not count.
	waitsFor := func(reason string, statusAge time.Duration) string {
		ago := func(age time.Duration) string { return time.Now().Add(-age).UTC().Format(time.RFC3339) }
		return fmt.Sprintf("{%s, atProvider: {revision: abc, stage: prod}}; managedFields: [{time: %q}, {subresource: status, time: %q}]",
			conditions(since("False", reason, time.Hour), synced), ago(0), ago(statusAge))
	}
	approved := func(gate string) string {
		return waitsFor("AwaitingApproval", time.Hour) + ", annotations: {clusters.m.crossplane.io/approve-stage: " + gate + "}"
	}
	check(t, stack.Group, []string{"ManifestBundleSet"}, map[string]testCase{
		"rolling out":                  {waitsFor("RollingOut", time.Hour), Health{"Progressing", "RollingOut"}},
		"soaking":                      {waitsFor("Soaking", time.Hour), Health{"Progressing", "Soaking"}},
		"paused":                       {waitsFor("Paused", time.Hour), Health{"Healthy", "Paused"}},
		"awaiting approval":            {waitsFor("AwaitingApproval", time.Hour), Health{"Healthy", "AwaitingApproval"}},
		"another revision is approved": {approved("old/prod"), Health{"Healthy", "AwaitingApproval"}},
		"just approved":                {approved("abc/prod"), Health{"Progressing", "waiting for this change to be seen"}},
		"halted":                       {failedFor("Halted"), Health{"Degraded", "why"}},
		"rolled back":                  {failedFor("RolledBack"), Health{"Degraded", "why"}},
		"a removal is held":            {failedFor("PruneHeld"), Health{"Degraded", "why"}},
		"a cluster is late":            {waitsFor("WaitingForCluster", 10*time.Second), Health{"Progressing", "WaitingForCluster"}},
		"a dependency is late":         {waitsFor("WaitingForDependency", 10*time.Second), Health{"Progressing", "WaitingForDependency"}},
		"a cluster stays away":         {waitsFor("WaitingForCluster", 61*time.Second), Health{"Degraded", "WaitingForCluster"}},
		"a dependency stays away":      {waitsFor("WaitingForDependency", 61*time.Second), Health{"Degraded", "WaitingForDependency"}},
	})
	check(t, stack.Group, []string{"Shoot", "ManifestBundle"}, map[string]testCase{
		"only a set's approval is requested": {waitsFor("AwaitingApproval", time.Hour), Health{"Progressing", "AwaitingApproval"}},
		"only a set's wait starts again":     {waitsFor("WaitingForCluster", 0), Health{"Degraded", "WaitingForCluster"}},
	})
}

func TestClaims(t *testing.T) {
	const wanted = "{nodes: 3, zones: [a]}"
	part := func(parameters, readiness, sync string) string {
		return "{generation: 2, parameters: " + parameters + ", " + conditions(readiness, sync) + "}"
	}
	status := func(cluster, addons string) string {
		return "{" + conditions(ready, synced) + ", cluster: " + cluster + ", addons: " + addons + "}"
	}
	good, blocked := part(wanted, ready, synced), part(wanted, since("False", "WaitingForCluster", time.Hour), synced)
	unseen := Health{"Progressing", "cluster: waiting for this change to be seen"}
	check(t, "platform.example.org", []string{"ClusterClaim", "XCluster", "TeamCluster"}, map[string]testCase{
		"no status":                      {"null", unseen},
		"ready":                          {status(good, good), Health{Status: "Healthy"}},
		"a changed parameter":            {status(part("{nodes: 2, zones: [a]}", ready, synced), good), unseen},
		"a changed list":                 {status(part("{nodes: 3, zones: [a, b]}", ready, synced), good), unseen},
		"an added parameter":             {status(part("{nodes: 3}", ready, synced), good), unseen},
		"a removed parameter":            {status(part("{nodes: 3, zones: [a], hibernated: false}", ready, synced), good), unseen},
		"unseen by the provider":         {status(part(wanted, oldReady, synced), good), unseen},
		"a failure being mended":         {status(part("{nodes: 99}", ready, failed), good), unseen},
		"add-ons rolling out":            {status(good, part(wanted, waiting, synced)), Health{"Progressing", "addons: 40% done"}},
		"failure beats waiting":          {status(part(wanted, waiting, synced), part(wanted, ready, failed)), Health{"Degraded", "addons: it is taken"}},
		"hibernated":                     {status(part(wanted, hibernated, synced), part(wanted, waiting, synced)), Health{"Healthy", "cluster: Hibernated"}},
		"paused before an edit was seen": {"{" + conditions(ready, paused) + "}" + pauseAnnotation, Health{"Healthy", "ReconcilePaused"}},
		"add-ons wait for a new cluster": {status(part(wanted, since("False", "Creating", time.Hour), synced), blocked), Health{"Progressing", "cluster: Creating"}},
		"the cluster has just come up":   {status(part(wanted, since("True", "Available", 0), synced), blocked), Health{"Progressing", "addons: WaitingForCluster"}},
		"add-ons stay blocked":           {status(part(wanted, since("True", "Available", time.Hour), synced), blocked), Health{"Degraded", "addons: WaitingForCluster"}},
		"the config stays missing":       {status(part(wanted, since("False", "WaitingForConfig", time.Hour), synced), blocked), Health{"Degraded", "cluster: WaitingForConfig"}},
	})
	check(t, "platform.example.org", []string{"ClusterClaim"}, map[string]testCase{
		"Crossplane fails": {"{" + conditions(ready, failed) + ", cluster: " + good + ", addons: " + good + "}", Health{"Degraded", "it is taken"}},
	})
}
