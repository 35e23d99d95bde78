package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func indexOf(releases ...release) string {
	text := "apiVersion: v1\nentries:\n  app:\n"
	for _, r := range releases {
		text += fmt.Sprintf("  - version: %s\n    digest: %q\n    urls: [%q]\n", r.version, r.digest, r.url)
	}
	return text
}

// publish replaces the repository by these versions of app, each holding its version.
func (s *standInServer) publish(versions ...string) {
	var releases []release
	for _, version := range versions {
		s.put("/repo/app-"+version+".tgz", tgz(version))
		releases = append(releases, release{version, "app-" + version + ".tgz", digest(tgz(version))[7:]})
	}
	s.put("/repo/index.yaml", indexOf(releases...))
}

func (s *standInServer) chart(version string) Origin {
	return Origin{Kind: Chart, Address: s.URL + "/repo", Name: "app", Version: version, Insecure: s.TLS == nil}
}

func TestChartVersions(t *testing.T) {
	s := newServer(t)
	s.publish("1.2.0", "v1.10.0", "2.0.0-rc.1", "1.9.0+b", "1.9.0", "0.1.0", "nightly")
	for version, c := range map[string]struct{ want, err string }{
		"": {want: "v1.10.0"}, "1.10.0": {want: "v1.10.0"}, "v1.2.0": {want: "1.2.0"}, "1.9.0": {want: "1.9.0"}, "1.2": {want: "1.2.0"},
		"<1.9": {want: "1.2.0"}, ">=1.0.0": {want: "v1.10.0"}, ">=1.0.0-0": {want: "2.0.0-rc.1"}, "nightly": {want: "nightly"},
		"^2":     {err: `no version matches "^2"; the repository has 2.0.0-rc.1, v1.10.0, 1.9.0, 1.9.0+b, 1.2.0 and 1 more`},
		"latest": {err: "neither a version nor a range"},
	} {
		if artifact := checkFetch(t, Request{Origin: s.chart(version)}, tgz(c.want), c.err); artifact != nil {
			equal(t, "pin of "+version, Pin{c.want, digest(tgz(c.want))}, artifact.Pin)
		}
	}
	s.publish("1.0.0-rc.1")
	checkFetch(t, Request{Origin: s.chart("")}, "", "only pre-releases")
}

func TestChartDownload(t *testing.T) {
	chart := tgz("a")
	for name, c := range map[string]struct {
		url, digest, pin, err string
		elsewhere             []string
	}{
		"Relative":     {url: "a.tgz", digest: digest(chart)},
		"Parent":       {url: "../repo/a.tgz"},
		"Absolute":     {url: "HOME/repo/a.tgz?sig=hidden"},
		"OtherOrigin":  {url: "OTHER/a.tgz", elsewhere: []string{""}},
		"NoScheme":     {url: "//OTHERHOST/a.tgz", elsewhere: []string{""}},
		"Registry":     {url: "oci://OTHERHOST/team/app:1.0.0", digest: digest(chart), elsewhere: []string{"", ""}},
		"WrongInOCI":   {url: "oci://OTHERHOST/team/app:1.0.0", digest: digest("b"), elsewhere: []string{""}, err: "rebuild the index"},
		"Plain":        {url: "http://OTHERHOST/a.tgz?sig=hidden", err: "plain HTTP"},
		"Userinfo":     {url: "https://u:hidden@OTHERHOST/a.tgz", err: "user name or password"},
		"File":         {url: "file:///hidden", err: "https://"},
		"NoURL":        {err: "no valid URL"},
		"Missing":      {url: "b.tgz", err: "cannot download version 1.0.0: the server answered 404"},
		"WrongDigest":  {url: "a.tgz", digest: digest("b"), err: "rebuild the index"},
		"BadDigest":    {url: "a.tgz", digest: "hidden", err: "not a SHA-256"},
		"LoginPage":    {url: "login", err: "HTML page"},
		"NoArchive":    {url: "index.yaml", err: "other than a chart"},
		"Pinned":       {url: "a.tgz", pin: digest(chart)},
		"PublishedNew": {url: "a.tgz", digest: digest(chart), pin: digest("b"), err: "published again"},
	} {
		t.Run(name, func(t *testing.T) {
			home, other := newTLSServer(t), newRegistry(newTLSServer(t))
			home.guard(func(_ http.ResponseWriter, r *http.Request) bool {
				return r.Header.Get("Authorization") == "Bearer hidden" && r.FormValue("sig") == "hidden"
			})
			address := strings.NewReplacer("HOME", home.URL, "OTHERHOST", other.host(), "OTHER", other.URL).Replace(c.url)
			home.put("/repo/index.yaml", indexOf(release{"1.0.0", address, c.digest}))
			home.put("/repo/login", "<html>hidden")
			home.put("/repo/a.tgz", chart)
			other.put("/a.tgz", chart)
			other.push("1.0.0", chartLayer(chart))
			r := Request{Origin: home.chart(""), Credential: credential(t, "token", "hidden", "ca.crt", home.ca())}
			if r.Origin.Address += "/?sig=hidden"; c.pin != "" {
				r.Pin = Pin{"1.0.0", c.pin}
			}
			checkFetch(t, r, chart, c.err)
			equal(t, "Authorization elsewhere", c.elsewhere, other.seen("Authorization"))
		})
	}
}

func TestChartFollowsItsRange(t *testing.T) {
	s, c := newServer(t), newCache(t.Context(), testEnvironment())
	s.publish("1.0.0")
	follower, following := newBundle(t, c, "a"), Request{Origin: s.chart("1.x"), Refresh: time.Millisecond}
	pinned := Request{Origin: s.chart("1.x"), Pin: follower.await(following, tgz("1.0.0"))}
	eventually(t, "refreshes", func() bool { return s.count("GET /repo/index.yaml", 304) > 2 })
	equal(t, "downloads of the index and the chart", 2, s.count("GET", 200))

	s.publish("1.0.0", "1.1.0", "2.0.0")
	follower.await(following, tgz("1.1.0"))
	newBundle(t, c, "b").await(pinned, tgz("1.0.0"))
}

func TestOneIndexReadServesManyCharts(t *testing.T) {
	s, c := newServer(t), newCache(t.Context(), testEnvironment())
	index, asked := "entries:\n", make(chan struct{})
	var requests []Request
	for i := range 20 {
		name := fmt.Sprint("app", i)
		index += fmt.Sprintf("  %s: [{version: 1.0.0, urls: [%[1]s.tgz]}]\n", name)
		s.put("/"+name+".tgz", tgz(name))
		requests = append(requests, Request{Origin: Origin{Kind: Chart, Address: s.URL, Name: name, Insecure: true}})
	}
	s.handle("/index.yaml", func(w http.ResponseWriter, r *http.Request) { <-asked; serve(index)(w, r) })
	b := newBundle(t, c, "ns")
	for _, r := range requests {
		_, _ = b.Get(r)
	}
	close(asked)
	for _, r := range requests {
		b.await(r, tgz(r.Origin.Name))
	}
	equal(t, "requests for an index and 20 charts", 21, s.requests())
	b.Close()
	equal(t, "what is left", 0, len(c.sources)+len(c.indexes))
}
