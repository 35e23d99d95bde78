package credentials

import (
	"crypto/sha256"
	"encoding/hex"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

// FitUsageLabel makes the label by which a config finds its usages valid. It holds the config's name or,
// for a name that is too long for a label, a digest of it. Usages store the result, so it must not change.
func FitUsageLabel(labels map[string]string) {
	if name := labels[xpv2.LabelKeyProviderName]; len(validation.IsValidLabelValue(name)) > 0 {
		digest := sha256.Sum256([]byte(name))
		// No config's name has an underscore.
		labels[xpv2.LabelKeyProviderName] = "v1_" + hex.EncodeToString(digest[:16])
	}
}
