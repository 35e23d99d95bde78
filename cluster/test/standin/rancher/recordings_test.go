package rancher

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A recording is one file of testdata/recordings, whose README describes the format.
type recording struct {
	Request struct {
		Method, Path string
		Headers      map[string]string
		Body         any
	}
	Response struct {
		Status int
		Body   any
	}
	// A timeline has these instead.
	Polled, Caller string
	Changes        []object
}

// A replay sends the recorded requests in order, to a server that has a fake clock and assigns the recorded IDs.
type replay struct {
	*Server

	client  *http.Client
	elapsed atomic.Int64
	ids     []string
	users   map[string]*User
	// tokens maps the recordings' placeholders to values.
	tokens map[string]string
}

func TestTheStandInAnswersAsRecorded(t *testing.T) {
	files, err := filepath.Glob(filepath.Join("testdata", "recordings", "[0-9][0-9][0-9]-*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("testdata/recordings holds no recordings: %v", err)
	}
	r := startReplay(t)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			var rec recording
			data, err := os.ReadFile(file)
			if err == nil {
				err = json.Unmarshal(data, &rec)
			}
			if err != nil {
				t.Fatal(err)
			}
			r.play(t, name[:3], rec)
		})
	}
}

func startReplay(t *testing.T) *replay {
	t.Helper()
	r := &replay{users: map[string]*User{}, tokens: map[string]string{}}
	var err error
	r.Server, err = Start(Options{
		Version: "v2.4.18", Step: time.Minute, Invisible: 10 * time.Second,
		KubernetesVersions: []string{"v1.15.12-rancher2-8", "v1.16.15-rancher1-4", "v1.17.17-rancher2-2", "v1.18.20-rancher1-1"},
		Now:                func() time.Time { return time.Unix(1e9, r.elapsed.Load()) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	random := r.newID
	r.newID = func(prefix string) string {
		i := slices.IndexFunc(r.ids, func(id string) bool { return strings.HasPrefix(id, prefix) })
		if i < 0 {
			return random(prefix)
		}
		id := r.ids[i]
		r.ids = slices.Delete(r.ids, i, i+1)
		return id
	}
	for _, u := range []struct {
		name string
		role Role
		ids  []string
	}{
		{"standard-user", Standard, []string{"u-df765", "token-x9m6t"}},
		{"other-user", Standard, []string{"u-p4bnn"}},
		{"login-only-user", LoginOnly, []string{"u-x9mds"}},
		{"admin", Admin, nil},
	} {
		r.expect(u.ids...)
		r.users[u.name] = r.AddUser(u.role)
		r.tokens["<"+u.name+">"] = r.users[u.name].Token
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.CA)
	r.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	return r
}

// expect queues the IDs that the server assigns next.
func (r *replay) expect(ids ...string) {
	defer r.lock()()
	r.ids = append(r.ids, ids...)
}

func (r *replay) wait(d time.Duration) { r.elapsed.Add(int64(d)) }

func (r *replay) play(t *testing.T, number string, rec recording) {
	t.Helper()
	r.prepare(t, number)
	if rec.Polled != "" {
		r.playTimeline(t, rec)
		return
	}
	want, _ := rec.Response.Body.(object)
	if rec.Response.Status == http.StatusCreated {
		if id := str(want["id"]); !strings.Contains(id, ":") || strings.Contains(id[len(id)-9:], "-") {
			r.expect(id[strings.Index(id, ":")+1:])
		}
		if want["type"] == "nodeTemplate" {
			r.AddNodeTemplate(r.users["standard-user"], str(want["name"]))
			return
		}
	}
	status, got := r.send(t, rec.Request.Method, rec.Request.Path, rec.Request.Headers["Authorization"], rec.Request.Body)
	if status != rec.Response.Status {
		t.Fatalf("status %d, recorded %d: %v", status, rec.Response.Status, got)
	}
	for _, difference := range differences("", got, want) {
		t.Error(difference)
	}
	r.remember(number, got)
}

// remember saves the tokens that later recordings refer to by a placeholder.
func (r *replay) remember(number string, got object) {
	switch number {
	case "006":
		r.tokens["<expired>"] = str(got["token"])
	case "106":
		defer r.lock()()
		t := r.Server.tokens["kubeconfig-u-df765"]
		// In 2.4, a kubeconfig's token never expires.
		t.ttl = 0
		r.tokens["<kubeconfig token>"] = t.value()
	case "116":
		r.tokens["<cluster-scoped>"] = str(got["token"])
	}
}

// playTimeline polls, and expects the recorded states in their order.
func (r *replay) playTimeline(t *testing.T, rec recording) {
	t.Helper()
	method, path, _ := strings.Cut(rec.Polled, " ")
	for _, change := range rec.Changes {
		var seen []string
		for {
			status, got := r.send(t, method, path, "Bearer <"+rec.Caller+">", nil)
			sameMessage := got["state"] == "removing" || str(got["transitioningMessage"]) == str(change["transitioningMessage"])
			if str(status) == str(change["status"]) && got["state"] == change["state"] && got["transitioning"] == change["transitioning"] && sameMessage {
				break
			}
			if seen = append(seen, fmt.Sprint(status, " ", got["state"])); len(seen) > 20 {
				t.Fatalf("saw %q and never %v", seen, change)
			}
			r.wait(r.options.Invisible)
		}
	}
}

func (r *replay) send(t *testing.T, method, path, authorization string, body any) (int, object) {
	t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(response{body: body.(object)}.encode()) //nolint:forcetypeassert // A recorded body is text or an object.
	}
	req, err := http.NewRequestWithContext(t.Context(), method, r.URL+path, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for placeholder, value := range r.tokens {
		authorization = strings.NewReplacer(
			"base64("+placeholder+")", base64.StdEncoding.EncodeToString([]byte(value)),
			"base64("+placeholder+" + newline)", base64.StdEncoding.EncodeToString([]byte(value+"\n")),
			placeholder, value).Replace(authorization)
	}
	req.Header.Set("Authorization", authorization)
	req.Header.Set("X-Forwarded-Host", "rancher.test")
	resp, err := r.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close() //nolint:errcheck // The body is only read.
	var got object
	if err := json.NewDecoder(resp.Body).Decode(&got); err != nil && resp.StatusCode != http.StatusNoContent {
		t.Fatal(err)
	}
	return resp.StatusCode, got
}
