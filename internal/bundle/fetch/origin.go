package fetch

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

// A Kind is a way to fetch.
type Kind string

// The kinds of origins.
const (
	HTTP  Kind = "HTTP"
	OCI   Kind = "OCI"
	Chart Kind = "Chart"
)

const (
	ociScheme    = "oci://"
	digestPrefix = "sha256:"

	errUserinfo  = problem("the address holds a user name or password; put them in a Secret and set secretRef")
	errPlainHTTP = problem("the address uses plain HTTP; use https, or set insecure: true")
)

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// An Origin says where content comes from.
type Origin struct {
	Kind Kind
	// Address is the URL for HTTP, and the repository for Chart: https://… or oci://….
	// For OCI it is host/repository[:tag][@digest], with or without oci://.
	Address string
	// SHA256 is the expected digest in hex. It is optional, and for HTTP only.
	SHA256 string
	// Name and Version are for Chart only. Version is exact, a semver range, or empty for the newest stable version.
	Name, Version string
	// Insecure allows plain HTTP, and makes a registry be asked in it. It never turns off TLS verification.
	Insecure bool
}

// A Pin is what an origin gave.
type Pin struct {
	// Version is the chart's version or the tag, and may be empty.
	Version string
	// Digest is "sha256:…", of the manifest if the origin is a registry and otherwise of the content.
	Digest string
}

// A Request asks for the content of an origin.
type Request struct {
	Origin     Origin
	Credential Credential
	// Pin is what the origin gave before, or zero. It is ignored if the origin names another digest, tag or version.
	Pin Pin
	// Refresh is how often to ask whether the origin has moved. Zero means never.
	Refresh time.Duration
}

// String describes the origin for messages. It leaves out the userinfo and the query.
func (o Origin) String() string {
	address := safeAddress(o.Address)
	if _, err := registry.ParseReference(strings.TrimPrefix(o.Address, ociScheme)); o.Kind == OCI && err == nil {
		address = o.Address
	}
	address = abbreviate.Middle(address, 300)
	if o.Kind != Chart {
		return address
	}
	return "chart " + strings.TrimSpace(printable(o.Name)+" "+printable(o.Version)) + " from " + address
}

func safeAddress(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
	}
	if strings.ContainsAny(address, "@?#") || address == "" {
		return "the address"
	}
	return printable(address)
}

// inRegistry reports whether the origin is fetched from an OCI registry.
func (o Origin) inRegistry() bool {
	return o.Kind == OCI || o.Kind == Chart && strings.HasPrefix(o.Address, ociScheme)
}

// A location is a valid origin, parsed.
type location struct {
	// url is the address, or that of the repository within its registry.
	url *url.URL
	// repository and tag are set for a registry.
	repository registry.Reference
	tag        string
	// digest is set if the origin names its content.
	digest string
}

// Validate returns the error that any request for the origin would get at once.
func (o Origin) Validate() error {
	_, err := o.locate()
	return o.wrap(err)
}

func (o Origin) locate() (location, error) {
	switch {
	case o.Kind != HTTP && o.Kind != OCI && o.Kind != Chart:
		return location{}, problemf("the kind %q is unknown", o.Kind)
	case o.Kind == Chart && o.Name == "":
		return location{}, problem("the chart has no name")
	case o.Kind != HTTP && o.SHA256 != "":
		return location{}, problem("sha256 is only for http origins")
	case o.Kind == OCI:
		return locateArtifact(o.Address, o.Insecure)
	case o.inRegistry():
		host, path, _ := strings.Cut(strings.TrimPrefix(o.Address, ociScheme), "/")
		path = strings.TrimPrefix(strings.TrimRight(path, "/")+"/", "/") + o.Name
		return locateRepository(registry.Reference{Registry: host, Repository: path}, o.Insecure)
	}
	u, err := url.Parse(o.Address)
	if err != nil {
		return location{}, problem("the address is not a valid URL")
	}
	at := location{url: u}
	if o.SHA256 != "" {
		if at.digest = normalDigest(o.SHA256); !digestPattern.MatchString(at.digest) {
			return location{}, problem("sha256 is not 64 hexadecimal digits")
		}
	}
	return at, checkURL(u, o.Insecure)
}

func locateArtifact(address string, plain bool) (location, error) {
	host, rest, _ := strings.Cut(strings.TrimPrefix(address, ociScheme), "/")
	rest, digest, hasDigest := strings.Cut(rest, "@")
	path, tag, hasTag := strings.Cut(rest, ":")
	at, err := locateRepository(registry.Reference{Registry: host, Repository: path}, plain)
	switch {
	case err != nil:
		return location{}, err
	case hasDigest && !digestPattern.MatchString(digest):
		return location{}, problem("the digest is not sha256: and 64 hexadecimal digits in lower case")
	case hasTag && !validTag(tag):
		return location{}, problem("the tag is not valid; it may hold up to 128 letters, digits and _.-")
	}
	if at.tag, at.digest = tag, digest; !hasDigest {
		at.tag = cmp.Or(tag, "latest")
	}
	return at, nil
}

func locateRepository(repository registry.Reference, plain bool) (location, error) {
	if strings.Contains(repository.Registry, "@") {
		return location{}, errUserinfo
	}
	if repository.Validate() != nil {
		return location{}, problem("the address is not of the form host/repository, with a repository in lower case")
	}
	u := &url.URL{Scheme: "https", Host: repository.Host(), Path: "/v2/" + repository.Repository}
	if plain {
		u.Scheme = "http"
	}
	return location{url: u, repository: repository}, nil
}

func validTag(tag string) bool {
	return registry.Reference{Reference: tag}.ValidateReferenceAsTag() == nil
}

func normalDigest(digest string) string {
	return digestPrefix + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(digest)), digestPrefix)
}

func checkURL(u *url.URL, insecure bool) error {
	switch {
	case u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		return problem("the address does not start with https:// and a host")
	case u.User != nil:
		return errUserinfo
	case u.Scheme == "http" && !insecure:
		return errPlainHTTP
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && hostPort(a) == hostPort(b) }

func hostPort(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), port)
}

// normalize validates a request, and lets its origin overrule its pin.
func (r Request) normalize() (Request, location, error) {
	at, err := r.Origin.locate()
	r.Refresh = max(r.Refresh, 0)
	switch {
	case err != nil:
		return r, at, err
	case at.digest != "":
		r.Pin, r.Refresh = Pin{Version: at.tag, Digest: at.digest}, 0
	case r.Pin == Pin{}:
	case !digestPattern.MatchString(r.Pin.Digest):
		return r, at, problem("the recorded digest is not valid; edit the origin")
	case r.Origin.Kind != Chart:
		if r.Pin.Version != "" && r.Pin.Version != at.tag {
			r.Pin = Pin{}
		} else {
			r.Pin.Version = at.tag
		}
	case !newChooser(r.Origin.Version).allows(r.Pin.Version):
		r.Pin = Pin{}
	}
	return r, at, nil
}
