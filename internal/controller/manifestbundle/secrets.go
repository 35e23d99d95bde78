package manifestbundle

import (
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// formerSecretsKept bounds how many rotations back a value is still hidden.
const formerSecretsKept = 4

// replaceDesired goes on hiding the last render's secret values, if they differ.
func (m *memory) replaceDesired(next *desired) {
	if last := m.desired; last != nil && len(last.secrets) > 0 && !slices.Equal(last.secrets, next.secrets) {
		m.former = append(m.former[max(0, len(m.former)-formerSecretsKept+1):], last.secrets)
	}
	m.desired = next
}

func (b *bundle) hideSecrets() {
	for _, values := range b.memory.former {
		b.scope.Hidden().Add(values...)
	}
	if b.memory.desired != nil {
		b.scope.Hidden().Add(b.memory.desired.secrets...)
	}
}

// hideOwnData hides the values of a rendered Secret, whatever source they came from.
func (b *bundle) hideOwnData(o apply.Object) {
	if !apply.IsSecret(o.ID) {
		return
	}
	var secret struct {
		Data map[string]string `json:"data"`
	}
	_ = json.Unmarshal(o.JSON, &secret)
	for _, encoded := range secret.Data {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		b.scope.Hidden().Add(encoded, string(decoded))
	}
}

// discreet reports whether a server's error about an object must lose the values that it quotes.
func (b *bundle) discreet(id inventory.ID) bool {
	return apply.IsSecret(id) || b.desired == nil || len(b.desired.secrets) > 0 || len(b.memory.former) > 0
}

// name returns an object's name for a message, where it is not redacted.
func (b *bundle) name(id inventory.ID) string {
	b.scope.Hidden().Allow(id.Kind, id.Namespace, id.Name)
	return id.String()
}
