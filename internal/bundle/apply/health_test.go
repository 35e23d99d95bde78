package apply

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func yamlToJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// healthOfYAML decodes an object at generation 2, unless its fields include metadata.
func healthOfYAML(t *testing.T, kind, fields string) Health {
	t.Helper()
	if !strings.Contains(fields, "metadata:") {
		fields = "metadata: {generation: 2}, " + fields
	}
	return healthOf(schema.ParseGroupKind(kind).WithVersion("v1"), yamlToJSON(t, "{"+fields+"}"))
}

func describeHealth(h Health) string {
	switch {
	case h.Failed:
		return "failed: " + h.NotReadyReason
	case h.NotReadyReason != "":
		return "waiting: " + h.NotReadyReason
	case h.Completed:
		return "completed"
	}
	return "healthy"
}

func TestHealthThatAnObjectShows(t *testing.T) {
	const (
		unseen   = "waiting: " + generationUnseen
		timedOut = `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`
		complete = `conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`
		twoPods  = "observedGeneration: 2, replicas: 2, readyReplicas: 2, availableReplicas: 2"
		twoNodes = "observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2"
		onDelete = "spec: {replicas: 2, updateStrategy: {type: OnDelete}}, "
		paused   = "spec: {replicas: 2, paused: true, progressDeadlineSeconds: 600}, "
	)
	// Each case is an object's fields and the start of its health.
	cases := map[string][][2]string{
		"Job.batch": {
			{`status: {startTime: "2026-01-01T00:00:00Z", active: 1}`, "waiting"},
			{`status: {conditions: [{type: SuccessCriteriaMet, status: "True"}]}`, "waiting"},
			{`status: {conditions: [{type: Complete, status: "True"}]}`, "completed"},
			{`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {conditions: [{type: Complete, status: "True"}]}`, "completed"},
			{`status: {conditions: [{type: FailureTarget, status: "True", reason: DeadlineExceeded}]}`, "failed: the Job has failed: DeadlineExceeded"},
			{`spec: {suspend: true}, status: {conditions: [{type: Failed, status: "True"}]}`, "failed"},
			{`spec: {suspend: true}`, "healthy"},
		},
		"CronJob.batch": {{`spec: {suspend: true}`, "healthy"}},
		"Deployment.apps": {
			{`spec: {replicas: 2}, status: {updatedReplicas: 2, ` + twoPods + `, ` + complete + `}`, "healthy"},
			{`spec: {replicas: 0}, status: {observedGeneration: 2, ` + complete + `}`, "healthy"},
			{`spec: {replicas: 2}, status: {` + twoPods + `, conditions: [` + timedOut + `]}`, "failed: the rollout has passed its progress deadline"},
			{`status: {observedGeneration: 2, conditions: [` + timedOut + `, {type: ReplicaFailure, status: "True", message: exceeded quota}]}`,
				"failed: the rollout has passed its progress deadline (ProgressDeadlineExceeded): exceeded quota"},
			{`status: {observedGeneration: 1, conditions: [` + timedOut + `]}`, unseen},
			{`spec: {strategy: {type: Recreate}}, status: {observedGeneration: 2, replicas: 1, conditions: [` + timedOut + `]}`, "waiting"},
			{`spec: {strategy: {type: Recreate}}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, conditions: [` + timedOut + `]}`, "failed"},
			{paused + `status: {` + twoPods + `}`, "healthy"},
			{paused + `status: {observedGeneration: 2}`, "healthy"},
			{paused + `status: {}`, "waiting"},
			{paused + `status: {observedGeneration: 2, replicas: 2, availableReplicas: 1}`, "waiting: Available: 1/2"},
			{paused + `status: {` + twoPods + `, conditions: [` + timedOut + `]}`, "failed"},
			{paused + `status: {updatedReplicas: 2, ` + twoPods + `, conditions: [` + timedOut + `]}`, "healthy"},
		},
		"DaemonSet.apps": {
			{onDelete + `status: {` + twoNodes + `, numberReady: 2, numberAvailable: 2}`, "healthy"},
			{onDelete + `status: {` + twoNodes + `, numberReady: 1, numberAvailable: 1}`, "waiting: Available: 1/2"},
			{onDelete + `status: {desiredNumberScheduled: 0}`, "waiting"},
			{`status: {` + twoNodes + `, numberReady: 2, numberAvailable: 2}`, "waiting: Updated: 0/2"},
			{`status: {observedGeneration: 2, desiredNumberScheduled: 0}`, "healthy"},
		},
		"StatefulSet.apps": {
			{onDelete + `status: {` + twoPods + `, currentRevision: a, updateRevision: b}`, "healthy"},
			{onDelete + `status: {observedGeneration: 2, replicas: 2, readyReplicas: 1}`, "waiting: Ready: 1/2"},
			{`spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {updatedReplicas: 1, ` + twoPods + `}`, "healthy"},
			{`spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {` + twoPods + `}`, "waiting"},
			{`spec: {minReadySeconds: 9}, status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, currentReplicas: 1}`, "waiting: Available: 0/1"},
			{`spec: {replicas: 0}, status: {observedGeneration: 2}`, "healthy"},
		},
		"ReplicationController": {
			{`status: {}`, "waiting"},
			{`status: {observedGeneration: 1, availableReplicas: 1}`, unseen},
			{`spec: {replicas: 2}, status: {` + twoPods + `}`, "healthy"},
		},
		"Pod": {
			{`status: {phase: Succeeded, observedGeneration: 1}`, "completed"},
			{`status: {phase: Failed, reason: Evicted}`, "failed: the Pod has failed: Evicted"},
			{`status: {phase: Unknown}`, "waiting"},
			{`status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "healthy"},
			{`status: {phase: Running, observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`, unseen},
			{`status: {phase: Running, containerStatuses: [{state: {}}, {state: {waiting: {reason: CrashLoopBackOff}}}]}`, "waiting: the Pod is not ready: CrashLoopBackOff"},
			{`status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, "waiting: the Pod is not scheduled: Unschedulable"},
		},
		"PersistentVolumeClaim": {{`status: {phase: Bound}`, "healthy"}, {`status: {phase: Lost}`, "failed"}, {`status: {phase: Pending}`, "waiting"}},
		"PersistentVolume":      {{`status: {phase: Released}`, "healthy"}, {`status: {phase: Failed}`, "failed"}},
		"APIService.apiregistration.k8s.io": {
			{`status: {}`, "waiting"},
			{`status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}`, "waiting: the API is not available: MissingEndpoints"},
			{`status: {conditions: [{type: Available, status: "True"}]}`, "healthy"},
		},
		"CustomResourceDefinition.apiextensions.k8s.io": {
			{`status: {conditions: [{type: NamesAccepted, status: "False", message: taken}]}`, "failed: taken"},
			{`status: {conditions: [{type: Established, status: "False", reason: Installing}]}`, "waiting"},
		},
		"Namespace": {{`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, "waiting: it is being deleted"}},
		"Widget.example.org": {
			{`status: {observedGeneration: -1}`, unseen},
			{`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]}`, unseen},
			{`status: {conditions: [{type: Stalled, status: "True", observedGeneration: 1}]}`, unseen},
			{`status: {conditions: [{type: Reconciling, status: "True"}, {type: Stalled, status: "True", message: bad URL}]}`, "failed: it is stalled: bad URL"},
			{`status: {conditions: [{type: Ready, status: "True"}, {type: Reconciling, status: "True"}]}`, "waiting"},
			{`status: {conditions: [{type: Available, status: "False"}, {type: Ready, status: "True"}]}`, "healthy"},
			{`status: {conditions: [{type: Available, status: Degraded, reason: SomePodsNotReady}]}`, "waiting: SomePodsNotReady"},
			{`status: {conditions: [{type: Available, status: "True", observedGeneration: 1}]}`, unseen},
			{`status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: Unknown}]}`, "waiting: its condition Programmed is not True"},
			{`status: {observedGeneration: "1", conditions: [{type: Available, status: "True"}]}`, unseen},
			{`status: {observedGeneration: "2", conditions: [{type: Ready, status: "False"}]}`, "waiting"},
			{`status: {conditions: [7, {type: [a]}, {type: Ready, status: true, message: {a: b}}]}`, "healthy"},
			{`status: {phase: Failed}`, "failed"},
			{`status: {phase: Pending}`, "waiting"},
			{`status: {phase: Enabled}`, "healthy"},
			{`status: {ready: false}`, "waiting"},
			{`status: fine`, "healthy"},
		},
	}
	for kind, objects := range cases {
		for _, c := range objects {
			if got := describeHealth(healthOfYAML(t, kind, c[0])); !strings.HasPrefix(got, c[1]) {
				t.Errorf("%s {%s}: got %q, want %q", kind, c[0], got, c[1])
			}
		}
	}
}

// verdictOverTime describes the health of an object that is one second old, and of one that is an hour old.
func verdictOverTime[V any](t *testing.T, fact V, decide func(V, time.Duration) (Health, time.Duration)) string {
	t.Helper()
	young, changesIn := decide(fact, time.Second)
	old, _ := decide(fact, time.Hour)
	if (young != old) != (changesIn == controllerGrace-time.Second) {
		t.Errorf("The health goes from %v to %v, and is to be checked again in %v", young, old, changesIn)
	}
	return fmt.Sprint(describeHealth(young)[:7], ", ", describeHealth(old)[:7])
}

const (
	healthyAtOnce = "healthy, healthy"
	healthyLater  = "waiting, healthy"
	neverHealthy  = "waiting, waiting"
)

func TestUnboundClaimIsHealthyOnlyWhileItWaitsForAPod(t *testing.T) {
	const named, provisioning = "spec: {storageClassName: a}", "metadata: {annotations: {volume.kubernetes.io/storage-provisioner: csi}}, "
	for _, c := range []struct {
		fields string
		mode   bindingMode
		want   string
	}{
		{named, bindsForConsumer, healthyAtOnce},
		{"spec: {}", bindsForConsumer, healthyAtOnce},
		{provisioning + named, bindsForConsumer, healthyAtOnce},
		{named, bindsAtOnce, neverHealthy},
		{named, classMissing, neverHealthy},
		{named, classForbidden, healthyLater},
		{"metadata: {annotations: {volume.beta.kubernetes.io/storage-class: a}}", classForbidden, healthyLater},
		{provisioning + named, classForbidden, neverHealthy},
		{"spec: {}", classForbidden, neverHealthy},
	} {
		if got := verdictOverTime(t, c.mode, healthOfYAML(t, claimKind.String(), c.fields).unbound.health); got != c.want {
			t.Errorf("{%s} in mode %d: got %q, want %q", c.fields, c.mode, got, c.want)
		}
	}
	for _, fields := range []string{
		`spec: {storageClassName: ""}`, "spec: {storageClassName: a, volumeName: v}", "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}, " + named,
	} {
		if got := healthOfYAML(t, claimKind.String(), fields); got != notReady(claimNotBound) {
			t.Errorf("{%s} waits for a volume whatever its class, but got %+v", fields, got)
		}
	}
}

func TestKindDecidesTheHealthOfAnObjectWithoutAReadinessCondition(t *testing.T) {
	withStatus := func(status string) string {
		return "subresources: {status: {}}, schema: {openAPIV3Schema: {properties: {status: " + status + "}}}"
	}
	const (
		open       = "schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}"
		conditions = "{properties: {conditions: {type: array}}}"
		printed    = `, additionalPrinterColumns: [{jsonPath: .spec.size}, {jsonPath: ".status.conditions[?(@.type == '%s')].status"}]`
		missing    = "spec: {}"
		other      = `status: {conditions: [{type: Synced, status: "False"}]}`
	)
	for _, c := range []struct{ version, fields, want string }{
		{open, missing, healthyAtOnce},
		{"subresources: {status: {}}, " + open, missing, healthyLater},
		{withStatus("{x-kubernetes-preserve-unknown-fields: true}"), missing, healthyLater},
		{withStatus("{properties: {bindings: {type: array}}}"), missing, healthyLater},
		{withStatus(conditions), missing, healthyLater},
		{withStatus(conditions), "status: {}", healthyLater},
		{withStatus(conditions), other, healthyAtOnce},
		{withStatus(conditions) + fmt.Sprintf(printed, "Valid"), missing, healthyLater},
		{withStatus(conditions) + fmt.Sprintf(printed, "Available"), missing, neverHealthy},
		{withStatus(conditions) + fmt.Sprintf(printed, "Ready"), other, neverHealthy},
		{withStatus(conditions) + fmt.Sprintf(printed, "Ready"), "status: {}", healthyLater},
	} {
		var crd crdVersions
		err := json.Unmarshal(yamlToJSON(t, "spec: {versions: [{name: v0}, {name: v1, "+c.version+"}]}"), &crd)
		contract := crd.statusContract("v1")
		if err != nil {
			t.Fatal(err)
		}
		if got := verdictOverTime(t, contract, healthOfYAML(t, "Widget.example.org", c.fields).unreported.health); got != c.want {
			t.Errorf("{%s} of {%s}: got %q, want %q", c.fields, c.version, got, c.want)
		}
	}
}

func FuzzHealthOf(f *testing.F) {
	f.Add([]byte(`{"spec": {"updateStrategy": {"type": "OnDelete"}}, "status": {"conditions": [{"type": "Ready", "status": {}}]}}`))
	f.Add([]byte(`{"status": {"phase": [], "containerStatuses": [1], "ready": {}}}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range []string{"Job.batch", "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "Pod", "PersistentVolumeClaim", "Widget.example.org"} {
			if h := healthOf(schema.ParseGroupKind(kind).WithVersion("v1"), data); h.Failed && h.NotReadyReason == "" || h.Completed && h.NotReadyReason != "" {
				t.Errorf("%s: %+v contradicts itself", kind, h)
			}
		}
	})
}
