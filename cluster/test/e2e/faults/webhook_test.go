package faults

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	webhookName = "dead.faults.example.org"
	// webhookStartup is about how long an API server takes to notice a new webhook.
	webhookStartup = 300 * time.Millisecond
)

// hasAdmission spares the writes to Rancher's /v3, whose stand-in calls no webhook.
func hasAdmission(k *kind, c class) bool { return k != rke1Kind || c.to == controlPlane }

// deadWebhook registers a webhook for the subject's objects on the server that a write is about to reach.
// It counts as a hit only if the server then fails that write for it. The webhook stays for a little longer.
func deadWebhook(op *operation) faultproxy.Fault {
	return func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
		op.busy.Add(1)
		unregister := op.subject.registerDeadWebhook(op.class.to)
		defer time.AfterFunc(op.pause, func() {
			unregister()
			op.busy.Add(-1)
		})
		time.Sleep(webhookStartup)
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		if !strings.Contains(answer.Body.String(), webhookName) {
			op.miss()
		}
		maps.Copy(reply.Header(), answer.Header())
		reply.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(reply) // The client may have left.
	}
}

// registerDeadWebhook may be called from any goroutine.
func (s *subject) registerDeadWebhook(on side) (unregister func()) {
	server, t := map[side]*framework.Cluster{controlPlane: s.controlPlane, backend: s.remote}[on], s.bed.t
	// An object is the subject's if it is in its namespace, or has its name with or without a suffix or a machine config's prefix.
	ofSubject := fmt.Sprintf(`has(request.namespace) && request.namespace == %[1]q || has(request.name) && request.name.matches("^(nc-)?%[1]s([-.]|$)")`, s.name)
	config := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{GenerateName: s.name + "-"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: webhookName, ClientConfig: admissionv1.WebhookClientConfig{URL: &s.bed.silentWebhook},
		TimeoutSeconds: new(int32(2)), FailurePolicy: new(admissionv1.Fail), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		MatchConditions: []admissionv1.MatchCondition{{Name: "subject", Expression: ofSubject}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
		}},
	}}}
	report := func(err error) {
		if err != nil && t.Context().Err() == nil {
			t.Errorf("Cannot change the dead webhook of %s: %v", s.name, err)
		}
	}
	report(server.Client().Create(t.Context(), config))
	return func() {
		report(server.Client().Delete(t.Context(), config))
		// The test's own next write must not meet it.
		time.Sleep(3 * webhookStartup)
	}
}
