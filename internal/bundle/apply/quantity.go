package apply

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// costlyNumber matches a number with such an exponent, or so many digits, that parsing or comparing it might not end.
const costlyNumber = `\s*[-+]?([0-9.]*[eE][-+]?[0-9]{3,}|[0-9.]{100,}[a-zA-Z]{0,2}[-+]?[0-9]*)\s*`

var (
	costlyQuantity = regexp.MustCompile(`^` + costlyNumber + `$`)
	// costlyPodQuantity finds one in JSON.
	costlyPodQuantity = regexp.MustCompile(`:"` + costlyNumber + `"`)
)

// parseQuantity parses an amount from a render or a cluster. It refuses one such as 1e-999999999.
func parseQuantity(text string) (resource.Quantity, error) {
	if costlyQuantity.MatchString(text) {
		return resource.Quantity{}, resource.ErrNumeric
	}
	return resource.ParseQuantity(text)
}
