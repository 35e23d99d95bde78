package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const (
	releaseKey            = "release"
	helmReleaseAnnotation = "meta.helm.sh/release-name"

	// vcluster's own chart unpacks to about 1 MiB.
	maxReleaseSize = 16 << 20
)

// Status is the state of one revision, as Helm records it.
type Status string

// The states that a revision rests in. In any other, helm is at work or was killed.
const (
	StatusDeployed    Status = "deployed"
	StatusFailed      Status = "failed"
	StatusSuperseded  Status = "superseded"
	StatusUninstalled Status = "uninstalled"
)

// Busy reports whether helm has begun an operation and not recorded its end.
func (s Status) Busy() bool { return strings.HasPrefix(string(s), "pending-") || s == "uninstalling" }

// A Revision is one entry of a Helm release's history.
type Revision struct {
	Number        int
	Status        Status
	Chart         string
	ChartVersion  string
	Values        map[string]any // those given to helm, without the chart's defaults
	FirstDeployed time.Time
	Recorded      time.Time

	// What the chart rendered, of the objects that a virtual cluster needs.
	HasWorkload, HasService, HasConfig bool

	secret secretVersion
}

type secretVersion struct{ name, uid, resourceVersion string }

func versionOf(o metav1.Object) secretVersion {
	return secretVersion{o.GetName(), string(o.GetUID()), o.GetResourceVersion()}
}

// SecretName returns the name of the Secret that the revision was read from.
func (r *Revision) SecretName() string { return r.secret.name }

// StoredIn reports whether the revision was read from this very version of secret.
func (r *Revision) StoredIn(secret metav1.Object) bool { return r.secret == versionOf(secret) }

type storedRelease struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Info    struct {
		Status        Status `json:"status"`
		FirstDeployed string `json:"first_deployed"`
	} `json:"info"`
	Chart struct {
		Metadata struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"metadata"`
	} `json:"chart"`
	Config   map[string]any `json:"config"`
	Manifest string         `json:"manifest"`
}

// DecodeRevision reads one of Helm's release Secrets.
func DecodeRevision(secret *corev1.Secret) (*Revision, error) {
	stored, err := decodeRelease(secret)
	if err != nil {
		return nil, err
	}
	r := &Revision{
		Number: stored.Version, Status: stored.Info.Status, Values: stored.Config,
		Chart: stored.Chart.Metadata.Name, ChartVersion: stored.Chart.Metadata.Version,
		Recorded: secret.CreationTimestamp.Time, secret: versionOf(secret),
	}
	r.FirstDeployed, _ = time.Parse(time.RFC3339Nano, stored.Info.FirstDeployed) // Helm writes "" for none
	rendered := stored.documents()
	r.HasWorkload = rendered["StatefulSet/"+stored.Name] != "" || rendered["Deployment/"+stored.Name] != ""
	r.HasService = rendered["Service/"+stored.Name] != ""
	r.HasConfig = rendered["Secret/"+ConfigSecretName(stored.Name)] != ""
	return r, nil
}

// ConfigSecretName names the Secret in which the chart keeps all its values.
func ConfigSecretName(name string) string { return "vc-config-" + name }

func decodeRelease(secret *corev1.Secret) (*storedRelease, error) {
	data, err := unpack(secret.Data[releaseKey])
	if err != nil {
		return nil, errors.Wrapf(err, "cannot unpack the Helm release in Secret %s", secret.Name)
	}
	var stored storedRelease
	// The decoder's error could quote a value.
	if kjson.Unmarshal(data, &stored) != nil || stored.Version < 1 {
		return nil, errors.Errorf("cannot parse the Helm release in Secret %s", secret.Name)
	}
	return &stored, nil
}

// documents returns the rendered objects by "Kind/name".
func (s *storedRelease) documents() map[string]string {
	found := map[string]string{}
	for document := range strings.SplitSeq(s.Manifest, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if yaml.Unmarshal([]byte(document), &object) == nil {
			found[object.Kind+"/"+object.Name] = document
		}
	}
	return found
}

// RenderedConfig returns the configuration Secret as a revision rendered it.
func RenderedConfig(secret *corev1.Secret) (*corev1.Secret, error) {
	stored, err := decodeRelease(secret)
	if err != nil {
		return nil, err
	}
	name := ConfigSecretName(stored.Name)
	var config corev1.Secret
	if yaml.Unmarshal([]byte(stored.documents()["Secret/"+name]), &config) != nil || config.Name != name {
		return nil, errors.Errorf("revision %d holds no Secret %s", stored.Version, name)
	}
	metav1.SetMetaDataLabel(&config.ObjectMeta, "app.kubernetes.io/managed-by", "Helm")
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, helmReleaseAnnotation, stored.Name)
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, "meta.helm.sh/release-namespace", secret.Namespace)
	return &config, nil
}

// MarkFailed rewrites a release Secret as helm would have, had it lived to see
// its operation fail. Everything else in it is kept.
func MarkFailed(secret *corev1.Secret) error {
	data, err := unpack(secret.Data[releaseKey])
	if err != nil {
		return err
	}
	var release, info map[string]json.RawMessage
	if json.Unmarshal(data, &release) != nil || json.Unmarshal(release["info"], &info) != nil || info == nil {
		return errors.New("it is not a Helm release")
	}
	info["status"] = json.RawMessage(`"` + StatusFailed + `"`)
	info["description"] = json.RawMessage(`"Interrupted; unlocked by provider-clusters"`)
	if release["info"], err = json.Marshal(info); err != nil {
		return err
	}
	if data, err = json.Marshal(release); err != nil {
		return err
	}
	secret.Data[releaseKey] = pack(data)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, "status", string(StatusFailed))
	return nil
}

func unpack(stored []byte) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, stored)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err // Helm also reads releases that are not compressed
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	data, err = io.ReadAll(io.LimitReader(reader, maxReleaseSize+1))
	if len(data) > maxReleaseSize {
		return nil, errors.Errorf("it is larger than %d MiB", maxReleaseSize>>20)
	}
	return data, err
}

func pack(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data) // a bytes.Buffer does not fail
	_ = writer.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

// Succeeded reports whether the revision was once in effect.
func (r *Revision) Succeeded() bool { return r.Status != StatusFailed && !r.Status.Busy() }
