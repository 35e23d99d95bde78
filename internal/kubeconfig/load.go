package kubeconfig

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

// ErrExec is wrapped by the error for a user with an exec entry, unless Options.AllowExec is set.
var ErrExec = errors.New("has an exec entry, and programs are never run: use a token or a client certificate")

// Options choose and adjust a context. All are optional.
type Options struct {
	// Context defaults to the current context, or the only one.
	Context string
	// Server replaces the cluster's address.
	Server string
	// AllowExec keeps an exec entry as data. No client can be built from it.
	AllowExec bool
	// DropCredential removes the user's credential, whatever its form, for a caller that adds a token. See Config.Plugin.
	DropCredential bool
}

// Load returns one context of a kubeconfig. It refuses exec, auth providers and
// file paths in that context's own entries, and ignores the other entries.
func Load(data []byte, o Options) (*Config, error) {
	f, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return f.Select(o)
}

// Select is Load for a file that is already parsed.
func (f *File) Select(o Options) (*Config, error) {
	name, err := f.chooseContext(o.Context)
	if err != nil {
		return nil, err
	}
	c := &Config{name: name, context: f.contexts[name]}
	var found bool
	if c.cluster, found = f.clusters[c.context.Cluster]; !found {
		return nil, errors.Errorf("context %s names cluster %s, which the kubeconfig does not have", quote(name), quote(c.context.Cluster))
	}
	if c.user, found = f.users[c.context.AuthInfo]; !found && c.context.AuthInfo != "" {
		return nil, errors.Errorf("context %s names user %s, which the kubeconfig does not have", quote(name), quote(c.context.AuthInfo))
	}
	if o.DropCredential {
		c.plugin, err = c.readPlugin()
		c.user = withoutCredential(c.user)
	}
	if o.Server != "" {
		c.cluster.Server = o.Server
	}
	// A pasted address or token often ends in a line break.
	c.cluster.Server, c.user.Token = strings.TrimSpace(c.cluster.Server), strings.TrimSpace(c.user.Token)
	if err := cmp.Or(err, validateUser(c.user, o.AllowExec)); err != nil {
		return nil, fmt.Errorf("user %s %w", quote(c.context.AuthInfo), err)
	}
	if err := validateCluster(c.cluster); err != nil {
		return nil, errors.Errorf("cluster %s %v", quote(c.context.Cluster), err)
	}
	c.fingerprints = c.digests()
	return c, nil
}

var errMasked = errors.New("holds a placeholder in place of its data: export it with kubectl config view --raw")

func errFilePath(field string) error {
	return errors.Errorf("names a file in %s, and files are never read: embed the data, as kubectl config view --flatten does", field)
}

// validateCluster refuses a cluster that names a file or that client-go could not use.
// Its errors are phrased to follow "cluster <name>".
func validateCluster(c clientcmdv1.Cluster) error {
	server, err := url.Parse(c.Server)
	switch {
	case c.CertificateAuthority != "":
		return errFilePath("certificate-authority")
	case c.Server == "":
		return errors.New("has no server")
	case err != nil || server.Hostname() == "" || (server.Scheme != "https" && server.Scheme != "http"):
		return errors.New("has a server that is not a URL such as https://host:6443")
	case server.User != nil || server.RawQuery != "" || server.Fragment != "":
		return errors.New("has a server URL with a user, query or fragment: credentials belong in the user entry")
	case isMasked(c.CertificateAuthorityData):
		return errMasked
	case c.InsecureSkipTLSVerify && len(c.CertificateAuthorityData) > 0:
		return errors.New("has both insecure-skip-tls-verify and a certificate authority, which kubectl refuses: remove one")
	}
	_, err = proxyURL(c)
	return err
}

func proxyURL(c clientcmdv1.Cluster) (*url.URL, error) {
	proxy, err := url.Parse(c.ProxyURL)
	if err != nil || (c.ProxyURL != "" && proxy.Scheme != "http" && proxy.Scheme != "https" && proxy.Scheme != "socks5") {
		return nil, errors.New("has a proxy-url that is not an http, https or socks5 URL")
	}
	return proxy, nil
}

// validateUser refuses a user that would run a program or read a file, or whose credential is unusable.
// Its errors are phrased to follow "user <name>".
func validateUser(u clientcmdv1.AuthInfo, allowExec bool) error {
	switch {
	case u.Exec != nil && !allowExec:
		return refusePlugin(u, ErrExec)
	case u.AuthProvider != nil:
		return refusePlugin(u, errors.New("has an auth-provider, and those are never used: use a token or a client certificate"))
	case u.TokenFile != "":
		return errors.New("names a file in tokenFile, and files are never read: embed the data as token")
	case u.ClientCertificate != "":
		return errFilePath("client-certificate")
	case u.ClientKey != "":
		return errFilePath("client-key")
	case u.Exec != nil && (u.Exec.Command == "" || u.Exec.APIVersion == ""):
		return errors.New("has an exec entry without a command or apiVersion")
	case u.Impersonate == "" && (u.ImpersonateUID != "" || len(u.ImpersonateGroups)+len(u.ImpersonateUserExtra) > 0):
		return errors.New("impersonates groups, a UID or extras without naming a user in as")
	}
	return validateCredential(u)
}

// refusePlugin makes cause a PluginError if the user names a cloud's plugin.
func refusePlugin(u clientcmdv1.AuthInfo, cause error) error {
	if cloud := cloudOf(u); cloud != "" {
		return &PluginError{cloud, cause}
	}
	return cause
}

func validateCredential(u clientcmdv1.AuthInfo) error {
	switch {
	case u.Token == "REDACTED" || u.Password == "REDACTED" || isMasked(u.ClientCertificateData) || isMasked(u.ClientKeyData):
		return errMasked
	case strings.ContainsFunc(u.Token, unicode.IsControl):
		return errors.New("has a token with a line break or control character in it")
	case u.Token != "" && (u.Username != "" || u.Password != ""):
		return errors.New("has both a token and a username or password, which kubectl refuses: remove one")
	case (len(u.ClientCertificateData) == 0) != (len(u.ClientKeyData) == 0):
		return errors.New("has only one of client-certificate-data and client-key-data")
	}
	return nil
}

// isMasked reports whether data is a placeholder that kubectl config view prints without --raw.
// Both placeholders happen to be valid base64, so they decode without an error.
func isMasked(data []byte) bool {
	text := base64.StdEncoding.EncodeToString(data)
	return text == "DATA+OMITTED" || text == "REDACTED"
}
