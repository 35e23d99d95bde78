package faults

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// setClusters are in the order of their stages. They are two addresses of the target, so their objects carry their names.
var setClusters = []string{"canary", "prod"}

const setTemplate = `
{apiVersion: v1, kind: Secret, metadata: {name: "{{ cluster.name }}-kept"}, stringData: {password: "{{ .password }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ cluster.name }}-temporary{{ .revision }}"}}
`

// Each revision of a ManifestBundleSet goes to a canary, and to a second cluster once the suite has approved that.
var setKind = &kind{
	name: "ManifestBundleSet", prefix: "set",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("")
		s.controlPlane.PutSecret("private", "values.yaml", []byte("password: "+s.bed.canary))
		framework.Bind(s.bed.t, s.bed.target.Cluster, s.name).PutConfigMap(bystander, "theirs", "yes")
		for i, name := range setClusters {
			s.controlPlane.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {ring: %[1]s, %s: %s}},
  spec: {forProvider: {secretRef: {name: %s}, server: "%s/alias/%d"}, writeConnectionSecretToRef: {name: %[1]s}}}`,
				name, framework.ShardLabel, homeShard, accessSecret, s.proxy.URL, i)
		}
	},
	cleanUp: func(s *subject) {
		for _, name := range setClusters {
			s.controlPlane.Delete("ExternalCluster", name)
			s.controlPlane.WaitGone("ExternalCluster", name)
			s.controlPlane.WaitGone("Secret", name)
		}
	},
	spec: func(s *subject) string {
		return fmt.Sprintf(`forProvider: {clusters: {}, rollout: {stages: [{name: canary, clusters: {matchLabels: {ring: canary}}}, {name: prod, approval: true}]},
  bundle: {namespace: %s, templates: [{inline: %q}], valuesFrom: [{secretRef: {name: private}}], values: {revision: %d}}}`, s.name, setTemplate, s.revision.Load())
	},
	whileWaiting: approveProd,
	checkWrite:   checkGate,
	// A set is Ready without a cluster that a fault has made absent, if it says so.
	checkReady: func(s *subject) (err error) {
		set := s.controlPlane.Get(s.kind.name, s.name)
		for _, name := range setClusters {
			if set.Ready() && !strings.Contains(set.Str("status.atProvider.skipped"), "ExternalCluster/"+name) {
				err = cmp.Or(err, hasRevision(s, name))
			}
		}
		return err
	},
	checkReadyCleanup: checkRolledOut,
	checkDeleted: func(s *subject) error {
		return cmp.Or(exactly(onTarget(s), "ConfigMap/"+bystander), exactly(listObjects(s.controlPlane, "ManifestBundle", "Lease")))
	},
	checkDeletedCleanup: func(s *subject) error { return exactly(snapshotsOf(s)) },
	mayDelete: func(s *subject, path string) bool {
		return s.isOutdated(path) || strings.Contains(path, "/secrets/"+s.name+"-")
	},
	lateWrite: write{http.MethodPost, "/secrets"},
}

func hasRevision(s *subject, cluster string) error {
	_, err := s.remote.Find("ConfigMap", fmt.Sprint(cluster, "-temporary", s.revision.Load()))
	return cmp.Or(err, s.checkObject(s.remote, "Secret", cluster+"-kept", "data.password", base64.StdEncoding.EncodeToString([]byte(s.bed.canary))))
}

// approveProd opens the gate that the set waits at. The canary must have the revision by then.
func approveProd(op *operation, set *framework.Object) error {
	s := op.subject
	if ready := set.Condition("Ready"); op.action == remove || !ready.Current || ready.Reason != "AwaitingApproval" || op.busy.Load() > 0 {
		return nil
	}
	if _, err := s.remote.Find("ConfigMap", fmt.Sprint("canary-temporary", s.revision.Load())); err != nil {
		if op.mayReportEarly {
			return nil
		}
		return errors.Wrap(err, "the set asks for an approval before its canary has the revision")
	}
	s.approved.Store(s.revision.Load())
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"%s/approve-stage": "%s/prod"}}}`, stack.Group, set.Str("status.atProvider.revision"))
	// A dead webhook may refuse it, and then the next poll tries again.
	_ = s.controlPlane.Client().Patch(s.bed.t.Context(), set.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	return nil
}

var prodRevision = regexp.MustCompile(`/prod-temporary(\d+)$`)

// checkGate sees every write, so it also catches a revision that was on the cluster only for a moment.
func checkGate(s *subject, r *http.Request) error {
	match := prodRevision.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return nil
	}
	if revision, _ := strconv.ParseInt(match[1], 10, 64); revision > s.approved.Load() {
		return errors.Errorf("revision %d has skipped its gate, which is open for %d", revision, s.approved.Load())
	}
	return nil
}

// checkRolledOut wants the revision on every cluster, the first bundle and one Lease for each, and no other snapshot.
func checkRolledOut(s *subject) (err error) {
	objects := []string{"ConfigMap/" + bystander}
	for _, name := range setClusters {
		objects = append(objects, "Secret/"+name+"-kept", fmt.Sprint("ConfigMap/", name, "-temporary", s.revision.Load()))
		err = cmp.Or(err, hasRevision(s, name))
	}
	var clusters, bundles []string
	for _, bundle := range s.controlPlane.List("ManifestBundle") {
		clusters, bundles = append(clusters, bundle.Str("spec.forProvider.cluster.ref.name")), append(bundles, bundle.GetName())
		err = cmp.Or(err, s.checkIdentity("ManifestBundle "+bundle.GetName(), string(bundle.GetUID())))
	}
	revision := s.controlPlane.Get(s.kind.name, s.name).Str("status.atProvider.revision")
	return cmp.Or(err, exactly(onTarget(s), objects...), exactly(clusters, slices.Clone(setClusters)...),
		exactly(s.controlPlane.Names("Lease"), bundles...), exactly(snapshotsOf(s), revision))
}

// snapshotsOf returns the revisions that have a snapshot.
func snapshotsOf(s *subject) (revisions []string) {
	for _, secret := range s.controlPlane.List("Secret") {
		if secret.Str("type") == stack.Group+"/snapshot" {
			revision, _, _ := strings.Cut(strings.TrimPrefix(secret.GetName(), s.name+"-"), "-")
			revisions = append(revisions, revision)
		}
	}
	return slices.Compact(revisions)
}
