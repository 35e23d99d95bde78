package sources

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("robot:"+password))
}

// logIn adds a login to the Secret "origin", or replaces its password.
func (n *tenant) logIn(password string) {
	n.t.Helper()
	n.Protect(password)
	n.Patch("Secret", "origin", fmt.Sprintf("stringData: {username: robot, password: %q}", password))
}

// neighbour returns another tenant that trusts the origin.
func (o *origin) neighbour() *tenant {
	o.t.Helper()
	n := newTenant(o.t)
	n.PutSecret("origin", "ca.crt", o.ca())
	return n
}

func TestManyBundlesShareOneDownload(t *testing.T) {
	n, o := start(t)
	other, password := o.neighbour(), n.Canary()
	n.logIn(password)
	other.logIn(password)
	o.serve("/app.yaml", configMap("{{ .name }}", "1"))
	release, names := o.hang(), []string{"a", "b", "c", "d"}
	for _, each := range []*tenant{n, other} {
		for _, name := range names {
			each.put(name, o.file("/app.yaml"), "values: {name: "+name+"}")
		}
		for _, name := range names {
			each.WaitNotReady(kind, name, "Fetching", "/app.yaml")
		}
	}
	release()
	for _, each := range []*tenant{n, other} {
		for _, name := range names {
			each.WaitReady(kind, name)
		}
		each.wantConfigMaps(names...)
	}
	want(t, "the requests", []request{{"/app.yaml", basic(password)}}, o.requests(""))
}

func TestPrivateContentStaysWithItsCredential(t *testing.T) {
	n, o := start(t)
	o.publish("1.0.0")
	content := configMap("url", "private")
	o.serve("/app.yaml", content)
	digest := o.push("addons", "v1", tarball.Files{"app.yaml": configMap("digest", "private")})
	// Two of these name their content, so a cache by digest alone would give it away.
	entries := map[string]string{
		"url": o.file("/app.yaml", fmt.Sprintf("sha256: %q", hexOf(content))), "digest": o.artifact("addons@" + digest),
		"index": o.chart("1.0.0"), "oci": o.registryChart("1.0.0"),
	}
	password := n.Canary()
	o.require(basic(password))
	n.logIn(password)
	for name, entry := range entries {
		n.put(name, entry)
	}
	for name := range entries {
		n.WaitReady(kind, name)
	}
	n.wantConfigMaps("digest", "index", "oci", "url")

	anonymous, mistaken := o.neighbour(), o.neighbour()
	mistaken.logIn(mistaken.Canary())
	for other, cure := range map[*tenant]string{anonymous: "set secretRef", mistaken: "check the credential"} {
		for name, entry := range entries {
			other.put(name, entry)
		}
		for name := range entries {
			bundle := other.WaitNotSynced(kind, name, "FetchFailed", "401", cure)
			want(t, "the sources of "+name, nil, bundle.Field("status.atProvider.sources"))
		}
		other.wantConfigMaps()
	}

	mistaken.logIn(password)
	for name := range entries {
		mistaken.WaitReady(kind, name)
	}
}

func TestPullSecretLogsInToARegistry(t *testing.T) {
	n, o := start(t)
	password := n.Canary()
	o.push("addons", "v1", tarball.Files{"app.yaml": configMap("app", "1")})
	o.require(basic(password))
	n.PutSecret("origin", ".dockerconfigjson", fmt.Appendf(nil, `{"auths":{%q:{"username":"robot","password":%q}}}`, o.host(), password))
	n.putReady("app", o.artifact("addons:v1"))
	n.wantValue("app", "1")
}

func TestCredentialDoesNotFollowARedirectToAnotherPort(t *testing.T) {
	n, o := start(t)
	storage, token := newOrigin(t), n.Canary()
	n.PutSecret("origin", "token", []byte(token))
	o.require("Bearer " + token)
	o.handle("/latest.yaml", http.RedirectHandler("/v1.yaml", http.StatusFound).ServeHTTP)
	o.handle("/v1.yaml", http.RedirectHandler(storage.server.URL+"/blob", http.StatusFound).ServeHTTP)
	o.handle("/gone.yaml", http.RedirectHandler(storage.server.URL+"/gone?signature="+n.Canary(), http.StatusFound).ServeHTTP)
	storage.serve("/blob", configMap("app", "1"))
	n.putReady("app", o.file("/latest.yaml"))
	n.wantValue("app", "1")
	want(t, "the requests to the origin", []request{{"/latest.yaml", "Bearer " + token}, {"/v1.yaml", "Bearer " + token}}, o.requests(""))
	want(t, "the requests to the other port", []request{{"/blob", ""}}, storage.requests(""))

	// Neither query may reach the status, an event or the log.
	n.put("app", o.file("/gone.yaml?key="+n.Canary()))
	n.WaitNotSynced(kind, "app", "FetchFailed", "/gone.yaml", "404")
}

func TestRotatedCredentialIsUsedAndMovesNothing(t *testing.T) {
	n, o := start(t)
	old, rotated := n.Canary(), n.Canary()
	o.push("addons", "v1", tarball.Files{"app.yaml": configMap("pinned", "1")})
	o.serve("/app.yaml", configMap("following", "1"))
	o.require(basic(old))
	n.logIn(old)
	n.putReady("pinned", o.artifact("addons:v1"))
	n.putReady("following", o.file("/app.yaml")+", refresh: 1h")

	o.require(basic(rotated))
	o.push("addons", "v1", tarball.Files{"app.yaml": configMap("pinned", "2")})
	o.serve("/app.yaml", configMap("following", "2"))
	n.Reconcile(kind, "following")
	n.WaitEvent(kind, "following", "Warning RefreshFailed", "templates[0]", "401")
	n.WaitReady(kind, "following")
	n.wantValue("following", "1")

	n.logIn(rotated)
	n.waitValue("following", "2")
	n.Reconcile(kind, "pinned")
	n.WaitReady(kind, "pinned")
	n.wantValue("pinned", "1")
}

func TestMistakesInTheSecretAreExplained(t *testing.T) {
	t.Parallel()
	n, o := newTenant(t), newOrigin(t)
	o.serve("/app.yaml", configMap("app", "1"))
	n.put("app", o.file("/app.yaml"))
	n.WaitNotReady(kind, "app", "", "templates[0]", "Secret", "origin")
	n.PutSecret("origin", "password", []byte(n.Canary()))
	n.WaitNotSynced(kind, "app", "FetchFailed", "Secret origin", "no username")
	n.PutSecret("origin", "username", []byte("robot"))
	n.WaitNotSynced(kind, "app", "FetchFailed", "not trusted", "ca.crt")
	want(t, "the requests to a server that is not trusted", nil, o.requests(""))
	n.PutSecret("origin", "ca.crt", o.ca())
	n.WaitReady(kind, "app")

	// The content is still held when the Secret goes.
	n.Delete("Secret", "origin")
	n.WaitNotReady(kind, "app", "", "Secret", "origin")
	n.wantRepair("app", "1")
}
