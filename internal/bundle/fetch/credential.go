package fetch

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The keys of a Secret.
const (
	keyUsername     = "username"
	keyPassword     = "password"
	keyToken        = "token"
	keyDockerConfig = ".dockerconfigjson"
	keyCA           = "ca.crt"
)

type credentialID [sha256.Size]byte

// A Credential says how to log in to an origin, and which CA to trust besides the system's. The zero value is anonymous.
type Credential struct {
	// id covers all the rest, and decides who may share an artifact.
	id     credentialID
	login  login
	docker []dockerEntry
	ca     string
}

// A login is what is sent to one server.
type login struct {
	username, password string
	token              string
	// identityToken is exchanged for a token at a registry's token service.
	identityToken string
}

// ParseCredential reads the data of a Secret: username and password, token, or .dockerconfigjson; and optionally ca.crt.
func ParseCredential(data map[string][]byte) (Credential, error) {
	c := Credential{ca: strings.TrimSpace(string(data[keyCA])), login: login{
		// A file or an echo adds a newline that is no part of the value.
		username: strings.TrimRight(string(data[keyUsername]), "\r\n"),
		password: strings.TrimRight(string(data[keyPassword]), "\r\n"),
		token:    strings.TrimSpace(string(data[keyToken])),
	}}
	config := strings.TrimSpace(string(data[keyDockerConfig]))
	err := c.check(config != "")
	if err == nil && config != "" {
		c.docker, err = parseDockerConfig(config)
	}
	if err != nil {
		return Credential{}, fmt.Errorf("cannot use the credential: %w", err)
	}
	c.id = sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.login.username, c.login.password, c.login.token, config, c.ca}))
	return c, nil
}

func (c Credential) check(hasConfig bool) error {
	basic, token := c.login.username != "" || c.login.password != "", c.login.token != ""
	switch {
	case basic && token, hasConfig && (basic || token):
		return errors.New("the Secret mixes ways to log in; keep only username and password, or token, or .dockerconfigjson")
	case !basic && !token && !hasConfig && c.ca == "":
		return errors.New("the Secret has no value under username and password, token, .dockerconfigjson or ca.crt")
	case c.ca != "" && !holdsCertificate(c.ca):
		return errors.New("ca.crt holds no certificate in PEM form")
	case basic && c.login.password == "":
		return errors.New("the Secret has a username but no password")
	case basic && c.login.username == "":
		return errors.New("the Secret has a password but no username; a bearer token belongs under token")
	}
	return c.login.check()
}

func holdsCertificate(text string) bool {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			return true
		}
	}
	return false
}

// check refuses what would break a header. A password is sent in base64, so it may hold anything, such as a key file.
func (l login) check() error {
	if strings.ContainsFunc(l.username, func(r rune) bool { return r < ' ' || r == ':' }) {
		return errors.New("the username holds a colon or a control character")
	}
	if strings.ContainsFunc(l.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token holds a space, a line break or a character outside ASCII; give the token alone, without \"Bearer\"")
	}
	return nil
}

func (l login) basic() string {
	if l.password == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(l.username + ":" + l.password))
}

// header returns the value of Authorization, or "".
func (l login) header() string {
	switch {
	case l.token != "":
		return "Bearer " + l.token
	case l.password != "":
		return "Basic " + l.basic()
	}
	return ""
}

// Secrets returns the values to redact.
func (c Credential) Secrets() []string {
	var secrets []string
	add := func(l login) { secrets = append(secrets, l.password, l.basic(), l.token, l.identityToken) }
	add(c.login)
	for _, entry := range c.docker {
		add(entry.login)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

// Format keeps the values out of logs, whatever the verb.
func (Credential) Format(state fmt.State, _ rune) { _, _ = state.Write([]byte("(credential)")) }

// An access is the login for one server, and the cure if that server refuses access.
type access struct {
	login
	denied string
}

var foreignAccess = access{denied: "it is not the origin's own server, so it gets no credential"}

func (c Credential) accessTo(at location) access {
	l := cmp.Or(c.login, dockerLogin(c.docker, at))
	switch {
	case l != login{}:
		return access{l, "check the credential in the Secret of secretRef, and what it may read"}
	case c.docker != nil:
		return access{denied: ".dockerconfigjson has no login for " + cmp.Or(at.repository.Registry, at.url.Host)}
	}
	return access{denied: "check the address, or set secretRef to a Secret with a credential"}
}
