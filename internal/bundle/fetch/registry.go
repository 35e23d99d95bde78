package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	maxManifestBytes = 4 << 20
	tagsPerPage      = 1000
	maxTagPages      = 200

	digestHeader = "Docker-Content-Digest"
	// Indexes are accepted only to refuse them clearly. A registry would otherwise answer 404, or pick a platform.
	manifestTypes = "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json, " +
		"application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json"
)

// A repository reads from one repository of a registry. oras logs in and pages through tags.
// Manifests and blobs are read here, so that each way to fail has a message that quotes no server.
type repository struct {
	at     location
	access access
	client *auth.Client
}

func (a attempt) openRepository(at location, granted access) repository {
	credential := auth.Credential{Username: granted.username, Password: granted.password, AccessToken: granted.token, RefreshToken: granted.identityToken}
	return repository{at, granted, &auth.Client{
		Client: a.client, Cache: auth.NewCache(), ClientID: "provider-clusters",
		Credential: auth.StaticCredential(at.url.Host, credential),
		// The transport guards a token service like any other server, and obeys Options.
		BlockedRealmPrefixes: []netip.Prefix{},
	}}
}

// send returns an answer of 200. reference must be a valid tag or digest.
func (r repository) send(ctx context.Context, method, collection, reference string) (*http.Response, error) {
	ctx = auth.AppendRepositoryScope(ctx, r.at.repository, auth.ActionPull)
	request, err := http.NewRequestWithContext(ctx, method, r.at.url.JoinPath(collection, reference).String(), nil)
	if err != nil {
		return nil, problem("the address is not valid")
	}
	if collection == "manifests" {
		request.Header.Set("Accept", manifestTypes)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, r.explain(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response, r.access)
	}
	return response, nil
}

// explain replaces an error of oras.
func (r repository) explain(err error) error {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status := statusProblem(answer.StatusCode, r.access.denied)
		if strings.HasSuffix(answer.URL.Path, "/tags/list") {
			return status
		}
		return problemf("cannot get a token for the registry: %v", status)
	}
	_, failedRequest := errors.AsType[*url.Error](err)
	_, failedRead := errors.AsType[problem](err)
	switch {
	case failedRequest || failedRead:
		return explain(err)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusProblem(http.StatusUnauthorized, r.access.denied)
	case errors.Is(err, errdef.ErrTooManyPages):
		return problemf("there are more than %d pages of tags; set an exact version", maxTagPages)
	case r.access.password == "" && r.access.login != login{}:
		return problem("cannot log in with a token, or the answer is not that of a registry; try username and password")
	}
	return problem("the answer is not that of a registry, or its token service is not valid or uses plain HTTP; check the address")
}

// resolve returns the digest of a tag without a download, which registries count. It returns "" if only a download can tell.
func (r repository) resolve(ctx context.Context, tag string) (string, error) {
	response, err := r.send(ctx, http.MethodHead, "manifests", tag)
	if errors.Is(err, statusProblem(http.StatusMethodNotAllowed, "")) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return response.Header.Get(digestHeader), nil
}

func (r repository) manifest(ctx context.Context, reference string) (*manifest, error) {
	response, err := r.send(ctx, http.MethodGet, "manifests", reference)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	hash := sha256.New()
	tooLarge := problemf("the manifest is larger than the limit of %s", sizeText(maxManifestBytes))
	text, err := io.ReadAll(io.TeeReader(&boundedReader{response.Body, maxManifestBytes, tooLarge}, hash))
	if err != nil {
		return nil, err
	}
	if htmlStart.Match(text) {
		return nil, errHTML
	}
	m := &manifest{digest: digestOf(hash)}
	for _, expected := range []string{reference, response.Header.Get(digestHeader)} {
		if digestPattern.MatchString(expected) && expected != m.digest {
			return nil, problemf("the registry sent a manifest that does not have the digest %s", expected)
		}
	}
	if json.Unmarshal(text, m) != nil {
		return nil, problem("the registry sent a manifest that is not valid")
	}
	return m, nil
}

// copyLayer writes a layer, and fails unless it has its size and digest.
func (r repository) copyLayer(ctx context.Context, to io.Writer, l *layer) error {
	response, err := r.send(ctx, http.MethodGet, "blobs", l.Digest)
	if err != nil {
		return problemf("cannot download the layer %s: %v", l.Digest, err)
	}
	defer response.Body.Close()
	hash := sha256.New()
	mismatch := problemf("the registry sent a layer that does not have the size and the digest %s of its manifest", l.Digest)
	size, err := io.Copy(io.MultiWriter(to, hash), &boundedReader{response.Body, l.Size, mismatch})
	if err == nil && (size != l.Size || digestOf(hash) != l.Digest) {
		return mismatch
	}
	return err
}

func (r repository) eachTag(ctx context.Context, visit func(tag string)) error {
	lister := &remote.Repository{
		Client: r.client, Reference: r.at.repository, PlainHTTP: r.at.url.Scheme == "http",
		TagListPageSize: tagsPerPage, TagListMaxPages: maxTagPages, MaxMetadataBytes: maxManifestBytes,
	}
	err := lister.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			if validTag(tag) {
				visit(tag)
			}
		}
		return nil
	})
	if err != nil {
		return r.explain(err)
	}
	return nil
}
