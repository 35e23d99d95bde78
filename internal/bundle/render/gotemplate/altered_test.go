package gotemplate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

func TestNoPieceOfAPrintedSecretSurvivesParsing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	marks := []string{"", "", " ", ",", ": ", " #", "'", "''", `"`, `\t`, `\\`, "&", "- ", "? ", "[", "]", "{", "}", "é"}
	places := []string{"a: %s", "a: x%sy", "a: '%s'", `a: "%s"`, "a: [%s]", "a: {b: %s}", "a:\n  %s", "a:\n- %s", "a: |\n  %s", `{"a": "%s"}`}
	parsed := 0
	for range 5000 {
		secret := marks[random.IntN(len(marks))]
		for i := range 1 + random.IntN(3) {
			secret += fmt.Sprintf("Hidden%d%s", i, marks[random.IntN(len(marks))])
		}
		text := []byte(fmt.Sprintf(places[random.IntN(len(places))], secret))
		documents, err := document.Parse(text)
		if err != nil || strings.HasPrefix(secret, `{"`) {
			continue
		}
		parsed++
		var secrets Secrets
		secrets.AddValues(secret)
		secrets.AddAltered(text)
		if shown := secrets.redactor.WholeValues(fmt.Sprint(documents[0].Value)); strings.Contains(shown, "Hidden") {
			t.Fatalf("the secret %q in %q shows as %q", secret, text, shown)
		}
	}
	if parsed < 1000 {
		t.Errorf("only %d texts were valid", parsed)
	}
}
