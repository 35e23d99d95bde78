package apply

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func invalid(causes ...*field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", causes)
}

func TestOnlyAReasonMakesAnErrorImmutable(t *testing.T) {
	at := field.NewPath("spec")
	for want, errs := range map[bool][]error{
		true: {
			invalid(field.Invalid(at, map[string]string{"a": "b"}, "field is immutable")),
			invalid(field.Forbidden(at, "updates to statefulset spec for fields other than 'replicas' are forbidden")),
		},
		false: {
			invalid(field.Invalid(at, "immutable", "must be a number")),
			invalid(field.Required(at, "")),
			apierrors.NewConflict(schema.GroupResource{}, "immutable", nil),
		},
	} {
		for _, err := range errs {
			if IsImmutable(err) != want {
				t.Errorf("%v: want %t", err, want)
			}
		}
	}
}

func FuzzDescribeErrorOmitsValues(f *testing.F) {
	for _, seed := range []string{"", `": x`, "}: \n", `\"`, "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const canary = "canary-7"
		at, value := field.NewPath("spec"), canary+text+canary
		for _, cause := range []*field.Error{
			field.Invalid(at, value, "the reason"), field.Invalid(at, map[string][]string{"k": {value}}, "the reason"),
			field.NotSupported(at, value, []string{"the reason"}), field.Forbidden(at, "the reason\n-"+value),
		} {
			if got := DescribeError(invalid(cause), true); strings.Contains(got, canary) || !strings.Contains(got, "the reason") {
				t.Errorf("got %q", got)
			}
		}
	})
}
