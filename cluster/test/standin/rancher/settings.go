package rancher

import (
	"net/http"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

func (s *Server) getSetting(c *apiRequest) response {
	value, found := map[string]string{
		"server-version":       s.options.Version,
		"server-url":           s.URL,
		"cacerts":              strings.TrimSpace(string(s.CA)),
		"k8s-version":          s.defaultVersion(),
		"k8s-versions-current": strings.Join(s.currentVersions(), ","),
	}[c.id]
	if !found {
		return notFound("settings", c.id)
	}
	return ok(object{"type": "setting", "id": c.id, "name": c.id, "value": value})
}

func (s *Server) listVersions(c *apiRequest) response {
	var items []object
	for _, version := range s.options.KubernetesVersions {
		items = append(items, object{"type": "rkeK8sSystemImage", "id": "cattle-global-data:" + version, "name": version})
	}
	return s.collection(c, "rkeK8sSystemImage", items)
}

func (s *Server) defaultVersion() string {
	return s.options.KubernetesVersions[len(s.options.KubernetesVersions)-1]
}

// currentVersions returns the newest version of each minor release.
func (s *Server) currentVersions() []string {
	newest := slices.Clone(s.options.KubernetesVersions)
	slices.Reverse(newest)
	newest = slices.CompactFunc(newest, func(a, b string) bool { return minorOf(a) == minorOf(b) })
	slices.Reverse(newest)
	return newest
}

func minorOf(version string) uint64 {
	if v, err := semver.NewVersion(version); err == nil {
		return v.Minor()
	}
	return 0
}

// resolveVersion expands a version such as 1.31.x. It accepts any version that contains "-rancher", even an unknown one.
func (s *Server) resolveVersion(requested string) (string, *response) {
	if strings.Contains(requested, "-rancher") {
		return requested, nil
	}
	prefix, wildcard := strings.CutSuffix(requested, "x")
	if !wildcard {
		if _, err := semver.StrictNewVersion(requested); err != nil {
			return "", new(fail(http.StatusUnprocessableEntity, "InvalidFormat",
				"Requested kubernetesVersion "+requested+" is not of valid semver [major.minor.patch] format"))
		}
		prefix += "-"
	}
	for _, version := range s.currentVersions() {
		if strings.HasPrefix(version, "v"+prefix) {
			return version, nil
		}
	}
	return "", new(fail(http.StatusInternalServerError, "ServerError", "Requested kubernetesVersion "+requested+" is not supported currently"))
}
