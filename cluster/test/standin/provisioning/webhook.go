package provisioning

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const (
	// PodSecurityTemplate is the only one that exists.
	PodSecurityTemplate = "rancher-restricted"
	// PodSecurityArg is what the webhook puts first in kube-apiserver-arg for it.
	PodSecurityArg = "admission-control-config-file=/etc/rancher/rke2/config/rancher-psact.yaml"
)

var reservedName = regexp.MustCompile(`^(local|c-[a-z0-9]{5})$`)

const webhookConfiguration = `
kind: MutatingWebhookConfiguration
metadata: {name: rancher.cattle.io}
webhooks:
- name: rancher.cattle.io.clusters.provisioning.cattle.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  clientConfig: {url: %q, caBundle: %q}
  rules: [{apiGroups: [provisioning.cattle.io, rke-machine-config.cattle.io], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}]
`

func (r *Rancher) startWebhook(ctx context.Context) (stop func(), err error) {
	ca := pki.NewCA("stand-in webhook")
	pair := ca.Server()
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.serveAdmission))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.Logger("the webhook")
	server.StartTLS()
	if err := r.Local.Apply(ctx, "", fmt.Sprintf(webhookConfiguration, server.URL, base64.StdEncoding.EncodeToString(ca.Cert))); err != nil {
		return nil, err
	}
	probe := &unstructured.Unstructured{Object: object{"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster", "metadata": object{"name": "probe"}}}
	return server.Close, stack.Retry(ctx, time.Minute, func() error {
		if _, err := r.in(clusterResource).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil || !strings.Contains(err.Error(), "creatorID") {
			return errors.Errorf("the webhook is not in effect: %v", err)
		}
		return nil
	})
}

func (r *Rancher) serveAdmission(w http.ResponseWriter, req *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(req.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := review.Request
	o, _ := jsontree.Decode(request.Object.Raw)
	old, _ := jsontree.Decode(request.OldObject.Raw)
	response := &admissionv1.AdmissionResponse{UID: request.UID, Result: r.admit(req.Context(), request, o, old)}
	if response.Allowed = response.Result == nil; response.Allowed {
		patch := []object{{"op": "add", "path": "/metadata/annotations", "value": jsontree.Ensure(o, "metadata", "annotations")}}
		if o["spec"] != nil {
			patch = append(patch, object{"op": "add", "path": "/spec", "value": o["spec"]})
		}
		response.Patch, _ = json.Marshal(patch)
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	review.Request, review.Response = nil, response
	log.Report("the webhook's answer", json.NewEncoder(w).Encode(review))
}

func refuse(code int32, reason metav1.StatusReason, format string, args ...any) *metav1.Status {
	return &metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// admit changes o, or returns why it is refused. old is nil for a create.
func (r *Rancher) admit(ctx context.Context, request *admissionv1.AdmissionRequest, o, old object) *metav1.Status {
	// A dry run skips the mutation that sets the creator, and so fails the check of it.
	if request.DryRun != nil && *request.DryRun && old == nil {
		return refuse(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "creatorID annotation does not match user")
	}
	if old == nil {
		jsontree.Set(o, request.UserInfo.Username, "metadata", "annotations", creatorAnnotation)
	}
	if request.Kind.Kind != "Cluster" || jsontree.Get(o, "metadata", "deletionTimestamp") != nil {
		return nil
	}
	if refusal := r.validate(ctx, request, o, old); refusal != nil || jsontree.Get(o, "spec", "rkeConfig") == nil {
		return refusal
	}
	for _, pool := range children(jsontree.Get(o, "spec", "rkeConfig", "machinePools")) {
		for _, before := range poolsOf(old) {
			if before.Name == pool["name"] && before.DynamicSchemaSpec != "" && pool["dynamicSchemaSpec"] == nil {
				pool["dynamicSchemaSpec"] = before.DynamicSchemaSpec
			}
		}
	}
	return applyPodSecurity(o)
}

func (r *Rancher) validate(ctx context.Context, request *admissionv1.AdmissionRequest, o, old object) *metav1.Status {
	changed := func(path ...string) bool {
		return !reflect.DeepEqual(jsontree.Get(o, path...), jsontree.Get(old, path...))
	}
	credential := jsontree.GetAs[string](o, "spec", "cloudCredentialSecretName")
	s3 := jsontree.GetAs[string](o, "spec", "rkeConfig", "etcd", "s3", "cloudCredentialName")
	switch {
	case old == nil && reservedName.MatchString(request.Name):
		return refuse(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "the name is reserved")
	case old != nil && (jsontree.Get(o, "spec", "rkeConfig") == nil) != (jsontree.Get(old, "spec", "rkeConfig") == nil):
		return refuse(http.StatusBadRequest, metav1.StatusReasonBadRequest, "rkeConfig cannot be added or removed")
	case old != nil && changed("spec", "rkeConfig", "dataDirectories", "k8sDistro"):
		return refuse(http.StatusBadRequest, metav1.StatusReasonBadRequest, "a data directory cannot be changed after creation")
	case credential != "" && changed("spec", "cloudCredentialSecretName") && !r.mayRead(ctx, request, credential):
		return refuse(http.StatusUnauthorized, metav1.StatusReasonUnauthorized, "")
	case s3 != "" && changed("spec", "rkeConfig", "etcd", "s3", "cloudCredentialName") && r.findCredential(ctx, s3) != nil:
		return refuse(http.StatusBadRequest, metav1.StatusReasonBadRequest, "etcd s3 cloud credential secret %s is not found", credentialKey(s3))
	}
	return nil
}

func credentialKey(credential string) client.ObjectKey {
	if name, global := strings.CutPrefix(credential, GlobalNamespace+":"); global {
		return client.ObjectKey{Namespace: GlobalNamespace, Name: name}
	}
	return client.ObjectKey{Namespace: Namespace, Name: credential}
}

func (r *Rancher) findCredential(ctx context.Context, credential string) error {
	return r.Local.Client().Get(ctx, credentialKey(credential), &corev1.Secret{})
}

func (r *Rancher) mayRead(ctx context.Context, request *admissionv1.AdmissionRequest, credential string) bool {
	key := credentialKey(credential)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: request.UserInfo.Username, Groups: request.UserInfo.Groups,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: key.Namespace, Name: key.Name},
	}}
	return r.Local.Client().Create(ctx, review) == nil && review.Status.Allowed
}

// applyPodSecurity adds a template's argument and file, or removes them. It also reorders the arguments, as some releases do.
func applyPodSecurity(o object) *metav1.Status {
	config, secret := jsontree.GetAs[object](o, "spec", "rkeConfig"), jsontree.GetAs[string](o, "metadata", "name")+"-admission-configuration-psact"
	args := jsontree.GetAs[[]any](config, "machineGlobalConfig", "kube-apiserver-arg")
	if single := jsontree.GetAs[string](config, "machineGlobalConfig", "kube-apiserver-arg"); single != "" {
		args = []any{single}
	}
	args = slices.DeleteFunc(args, func(arg any) bool { return arg == PodSecurityArg })
	files := slices.DeleteFunc(jsontree.GetAs[[]any](config, "machineSelectorFiles"), func(file any) bool {
		name, _ := jsontree.Lookup(file, "fileSources", "0", "secret", "name")
		return name == secret
	})
	switch template := jsontree.GetAs[string](o, "spec", "defaultPodSecurityAdmissionConfigurationTemplateName"); template {
	case "":
	case PodSecurityTemplate:
		slices.SortFunc(args, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		args = append([]any{PodSecurityArg}, args...)
		files = append(files, object{
			"machineLabelSelector": object{"matchLabels": object{"rke.cattle.io/control-plane-role": "true"}},
			"fileSources": []any{object{"configMap": object{"name": ""}, "secret": object{"name": secret, "items": []any{
				object{"key": "admission-config-psact", "path": "/etc/rancher/rke2/config/rancher-psact.yaml"},
			}}}},
		})
	default:
		return refuse(http.StatusBadRequest, metav1.StatusReasonBadRequest, "podsecurityadmissionconfigurationtemplates.management.cattle.io %q not found", template)
	}
	if delete(config, "machineSelectorFiles"); len(files) > 0 {
		config["machineSelectorFiles"] = files
	}
	if delete(jsontree.GetAs[object](config, "machineGlobalConfig"), "kube-apiserver-arg"); len(args) > 0 {
		jsontree.Set(config, args, "machineGlobalConfig", "kube-apiserver-arg")
	}
	return nil
}
