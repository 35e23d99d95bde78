package fetch

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A dockerEntry is one login of a .dockerconfigjson.
type dockerEntry struct {
	host string
	// path limits the login to some repositories. It has no slash at either end.
	path string
	// legacy means that the key ends in /v1/.
	legacy bool
	login  login
}

type dockerAuth struct {
	Auth          string `json:"auth"`
	Username      string `json:"username"`
	Password      string `json:"password"`
	IdentityToken string `json:"identitytoken"`
	RegistryToken string `json:"registrytoken"`
}

// parseDockerConfig returns the logins, those with the longest path first.
func parseDockerConfig(text string) ([]dockerEntry, error) {
	var config struct {
		Auths map[string]dockerAuth `json:"auths"`
	}
	if json.Unmarshal([]byte(text), &config) != nil {
		return nil, errors.New(`.dockerconfigjson is not JSON of the form {"auths": {"<host>": {…}}}`)
	}
	var entries []dockerEntry
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		entry := parseDockerKey(key)
		var err error
		if entry.login, err = config.Auths[key].login(); err != nil {
			return nil, fmt.Errorf("in .dockerconfigjson, for %s: %w", printable(entry.host), err)
		}
		if entry.login != (login{}) {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return nil, errors.New(".dockerconfigjson has no login under auths; credential helpers are not run")
	}
	slices.SortStableFunc(entries, func(a, b dockerEntry) int { return cmp.Compare(len(b.path), len(a.path)) })
	return entries, nil
}

func parseDockerKey(key string) dockerEntry {
	if _, rest, found := strings.Cut(key, "://"); found {
		key = rest
	}
	host, path, _ := strings.Cut(key[strings.LastIndex(key, "@")+1:], "/")
	entry := dockerEntry{host: strings.ToLower(host), path: strings.Trim(path, "/")}
	if entry.legacy = entry.path == "v1"; entry.legacy || entry.path == "v2" {
		entry.path = ""
	}
	return entry
}

func (a dockerAuth) login() (login, error) {
	l := login{username: a.Username, password: a.Password, token: a.RegistryToken, identityToken: a.IdentityToken}
	if a.Auth != "" {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(a.Auth, "=\r\n"))
		var found bool
		if l.username, l.password, found = strings.Cut(strings.TrimRight(string(decoded), "\r\n"), ":"); err != nil || !found {
			return login{}, errors.New("auth is not username:password in base64")
		}
	}
	if (l.username == "") != (l.password == "") && l.token == "" && l.identityToken == "" {
		return login{}, errors.New("a username needs a password, and a password a username")
	}
	return l, l.check()
}

func dockerLogin(entries []dockerEntry, at location) login {
	name := strings.ToLower(at.repository.Registry)
	path := cmp.Or(at.repository.Repository, strings.TrimPrefix(at.url.Path, "/")) + "/"
	for _, entry := range entries {
		onHost := entry.host == name && name != "" || sameOrigin(&url.URL{Scheme: at.url.Scheme, Host: entry.host}, at.url)
		if onHost && (entry.path == "" || strings.HasPrefix(path, entry.path+"/")) {
			return entry.login
		}
	}
	// docker login files its default registry under https://index.<name>/v1/. oras serves that name from another host.
	aliased := name != "" && at.repository.Host() != at.repository.Registry
	for _, entry := range entries {
		if aliased && entry.legacy && entry.host == "index."+name {
			return entry.login
		}
	}
	return login{}
}
