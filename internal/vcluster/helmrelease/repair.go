package helmrelease

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// RenderedConfig returns the configuration Secret from the manifest in a release Secret.
// It adds the label and annotations that helm requires on the objects of a release.
func RenderedConfig(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	stored, err := decodeRelease(ctx, secret)
	if err != nil {
		return nil, err
	}
	rendered, err := stored.renderedObjects(ctx)
	if err != nil {
		return nil, err
	}
	name := ConfigSecretName(stored.Name)
	var config corev1.Secret
	if document := rendered["Secret/"+name]; hasAlias(document) || yaml.Unmarshal([]byte(document), &config) != nil || config.Name != name {
		return nil, errors.Errorf("revision %d holds no Secret %s", stored.Version, name)
	}
	metav1.SetMetaDataLabel(&config.ObjectMeta, "app.kubernetes.io/managed-by", "Helm")
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, "meta.helm.sh/release-name", stored.Name)
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, "meta.helm.sh/release-namespace", secret.Namespace)
	return &config, nil
}

// MarkFailed sets the status in a release Secret to failed, as helm does when an
// operation fails. It keeps all other fields, including those that it does not know.
func MarkFailed(ctx context.Context, secret *corev1.Secret) error {
	data, err := decompress(ctx, secret.Data[releaseKey])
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
	secret.Data[releaseKey] = compress(data)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, "status", string(StatusFailed))
	return nil
}
