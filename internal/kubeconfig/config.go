package kubeconfig

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

const stringHeaderBytes = 16

// Config is one context with its cluster and user, all self-contained. It is
// immutable.
type Config struct {
	name    string
	context clientcmdv1.Context
	cluster clientcmdv1.Cluster
	user    clientcmdv1.AuthInfo
	plugin  Plugin

	fingerprints fingerprints
}

// Parts are the address and credentials of a Config, for formats other than a kubeconfig.
type Parts struct {
	Server, Namespace, Token, Username, Password string
	CA, ClientCert, ClientKey                    []byte
	TLSServerName, ProxyURL                      string
	Insecure, DisableCompression                 bool
}

// Parts returns copies of the address and credentials.
func (c *Config) Parts() Parts {
	return Parts{
		Server: c.cluster.Server, Namespace: c.context.Namespace,
		Token: c.user.Token, Username: c.user.Username, Password: c.user.Password,
		CA:            slices.Clone(c.cluster.CertificateAuthorityData),
		ClientCert:    slices.Clone(c.user.ClientCertificateData),
		ClientKey:     slices.Clone(c.user.ClientKeyData),
		TLSServerName: c.cluster.TLSServerName, ProxyURL: c.cluster.ProxyURL,
		Insecure: c.cluster.InsecureSkipTLSVerify, DisableCompression: c.cluster.DisableCompression,
	}
}

// FromParts returns a Config whose entries are all called name. It refuses what Load would.
func FromParts(name string, p Parts) (*Config, error) {
	f := File{
		contexts: map[string]clientcmdv1.Context{name: {Cluster: name, AuthInfo: name, Namespace: p.Namespace}},
		clusters: map[string]clientcmdv1.Cluster{name: {
			Server: p.Server, CertificateAuthorityData: slices.Clone(p.CA), TLSServerName: p.TLSServerName, ProxyURL: p.ProxyURL,
			InsecureSkipTLSVerify: p.Insecure, DisableCompression: p.DisableCompression,
		}},
		users: map[string]clientcmdv1.AuthInfo{name: {
			Token: p.Token, Username: p.Username, Password: p.Password,
			ClientCertificateData: slices.Clone(p.ClientCert), ClientKeyData: slices.Clone(p.ClientKey),
		}},
	}
	return f.Select(Options{})
}

// Impersonates reports whether requests are made as another user, which Parts cannot express.
func (c *Config) Impersonates() bool { return c.user.Impersonate != "" }

// UsesExec reports whether the user is an exec entry, which only Options.AllowExec allows.
func (c *Config) UsesExec() bool { return c.user.Exec != nil }

// REST returns a new client configuration. Like kubectl, it sends no credential
// to a plain http server.
func (c *Config) REST() (*rest.Config, error) {
	if c.UsesExec() {
		return nil, errors.Errorf("user %s has an exec entry, and programs are never run", quote(c.context.AuthInfo))
	}
	if err := c.checkPEM(); err != nil {
		return nil, err
	}
	user := c.user.DeepCopy()
	config := &rest.Config{
		Host:               c.cluster.Server,
		DisableCompression: c.cluster.DisableCompression,
		Impersonate: rest.ImpersonationConfig{
			UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra,
		},
	}
	if proxy, err := proxyURL(c.cluster); err == nil && c.cluster.ProxyURL != "" {
		config.Proxy = http.ProxyURL(proxy)
	}
	if strings.HasPrefix(strings.ToLower(config.Host), "https:") {
		config.BearerToken, config.Username, config.Password = user.Token, user.Username, user.Password
		config.TLSClientConfig = rest.TLSClientConfig{
			Insecure: c.cluster.InsecureSkipTLSVerify, ServerName: c.cluster.TLSServerName,
			CAData: slices.Clone(c.cluster.CertificateAuthorityData), CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		}
	}
	return config, nil
}

func (c *Config) checkPEM() error {
	if ca := c.cluster.CertificateAuthorityData; len(ca) > 0 && !x509.NewCertPool().AppendCertsFromPEM(ca) {
		return errors.Errorf("the certificate-authority-data of cluster %s is not a PEM certificate, base64-encoded once", quote(c.context.Cluster))
	}
	if len(c.user.ClientCertificateData) > 0 {
		if _, err := tls.X509KeyPair(c.user.ClientCertificateData, c.user.ClientKeyData); err != nil {
			return errors.Errorf("the client-certificate-data and client-key-data of user %s are not a matching PEM pair, base64-encoded once", quote(c.context.AuthInfo))
		}
	}
	return nil
}

// Bytes returns a kubeconfig that holds only this context, as its current one.
func (c *Config) Bytes() []byte {
	name, context := cmp.Or(c.name, "default"), c.context
	context.Cluster, context.AuthInfo = cmp.Or(context.Cluster, name), cmp.Or(context.AuthInfo, name)
	f := File{
		current:  name,
		contexts: map[string]clientcmdv1.Context{name: context},
		clusters: map[string]clientcmdv1.Cluster{context.Cluster: c.cluster},
		users:    map[string]clientcmdv1.AuthInfo{context.AuthInfo: c.user},
	}
	return f.Bytes()
}

// Size returns about how many bytes the context holds.
func (c *Config) Size() int {
	asJSON, _ := json.Marshal([]any{c.name, c.context, c.cluster, c.user, c.plugin}) //nolint:errchkjson // Plain data.
	return len(asJSON) + stringHeaderBytes*bytes.Count(asJSON, []byte(","))
}

// Secrets returns the values of all entries that must be redacted from messages.
func (f *File) Secrets() []string {
	var values []string
	for _, user := range f.users {
		values = append(values, (&Config{user: user}).Secrets()...)
		if user.AuthProvider != nil {
			values = slices.AppendSeq(values, maps.Values(user.AuthProvider.Config))
		}
	}
	for _, cluster := range f.clusters {
		values = append(values, (&Config{cluster: cluster}).Secrets()...)
	}
	return values
}

// Secrets returns the values that must be redacted from messages.
func (c *Config) Secrets() []string {
	values := []string{c.user.Token, c.user.Password, string(c.user.ClientKeyData)}
	if proxy, err := url.Parse(c.cluster.ProxyURL); err == nil {
		password, _ := proxy.User.Password()
		values = append(values, password)
	}
	if c.UsesExec() {
		for _, variable := range c.user.Exec.Env {
			values = append(values, variable.Value)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

// String keeps credentials out of logs that print a Config.
func (c *Config) String() string { return "context " + quote(c.name) + " at " + c.cluster.Server }
