package plan

import (
	"cmp"
	"crypto/x509"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	// AuthenticationKey is the key that Gardener reads in an authentication ConfigMap.
	AuthenticationKey = "config.yaml"

	configMapPath = "kubernetes.kubeAPIServer.structuredAuthentication.configMapName"
	pluginsPath   = "kubernetes.kubeAPIServer.admissionPlugins"

	// noPrefix is the value of --oidc-username-prefix that turns the prefix off.
	noPrefix = "-"
)

// OIDC describes an OpenID Connect issuer in the terms of kube-apiserver's
// --oidc flags.
type OIDC struct {
	IssuerURL      string
	ClientID       string
	CABundle       string
	UsernameClaim  string
	UsernamePrefix string
	GroupsClaim    string
	GroupsPrefix   string
	RequiredClaims map[string]string
}

// Configuration returns the structured authentication configuration that
// accepts the same tokens as those flags and gives users the same names.
func (o OIDC) Configuration() (string, error) {
	claim := cmp.Or(o.UsernameClaim, "sub")
	jwt := Object{
		"issuer":        Object{"url": o.IssuerURL, "audiences": []any{o.ClientID}},
		"claimMappings": Object{"username": Object{"claim": claim, "prefix": o.usernamePrefix(claim)}},
	}
	if o.CABundle != "" {
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(o.CABundle)) {
			return "", errors.New("oidc.caBundle holds no PEM certificate")
		}
		setAt(jwt, "issuer.certificateAuthority", o.CABundle)
	}
	if o.GroupsClaim != "" {
		setAt(jwt, "claimMappings.groups", Object{"claim": o.GroupsClaim, "prefix": o.GroupsPrefix})
	}
	for _, name := range slices.Sorted(maps.Keys(o.RequiredClaims)) {
		rule := Object{"claim": name, "requiredValue": o.RequiredClaims[name]}
		jwt["claimValidationRules"] = append(listAt(jwt, "claimValidationRules"), rule)
	}
	// Gardener rejects v1, even for Kubernetes versions that support it.
	data, err := yaml.Marshal(Object{"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration", "jwt": []any{jwt}})
	return string(data), errors.Wrap(err, "cannot encode the authentication configuration")
}

func (o OIDC) usernamePrefix(claim string) string {
	if o.UsernamePrefix == noPrefix || o.UsernamePrefix == "" && claim == "email" {
		return ""
	}
	return cmp.Or(o.UsernamePrefix, o.IssuerURL+"#")
}

// AuthenticationSpec returns the part of a spec that names an authentication
// ConfigMap.
func AuthenticationSpec(configMap string) Object {
	spec := Object{}
	setAt(spec, configMapPath, configMap)
	return spec
}

// AuthenticationConfigMap returns the name of the ConfigMap that a Shoot uses.
func AuthenticationConfigMap(shoot *unstructured.Unstructured) string {
	return stringAt(shoot.Object, "spec."+configMapPath)
}

// PodSecuritySpec returns the part of a spec that sets the Pod Security level
// of namespaces that do not set their own. Gardener itself exempts kube-system.
func PodSecuritySpec(allowPrivileged bool) Object {
	level := "baseline"
	if allowPrivileged {
		level = "privileged"
	}
	spec := Object{}
	setAt(spec, pluginsPath, []any{Object{
		"name": "PodSecurity",
		"config": Object{
			"apiVersion": "pod-security.admission.config.k8s.io/v1",
			"kind":       "PodSecurityConfiguration",
			"defaults":   Object{"enforce": level},
		},
	}})
	return spec
}
