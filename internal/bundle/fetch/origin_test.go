package fetch

import (
	"strings"
	"testing"
	"time"
)

func TestOrigin(t *testing.T) {
	sum := digest("a")
	chart := func(address, name string) Origin { return Origin{Kind: Chart, Address: address, Name: name} }
	for name, c := range map[string]struct {
		origin    Origin
		text, err string
	}{
		"URL":            {Origin{Kind: HTTP, Address: "https://example.com/a@1/b.yaml?sig=hidden#hidden"}, "https://example.com/a@1/b.yaml", ""},
		"Userinfo":       {Origin{Kind: HTTP, Address: "https://me:hidden@example.com/a"}, "https://example.com/a", "set secretRef"},
		"BrokenUserinfo": {Origin{Kind: HTTP, Address: "https://me:hidden/x@example.com/a"}, "the address", "not a valid URL"},
		"NoScheme":       {Origin{Kind: HTTP, Address: "me:hidden@example.com/a"}, "the address", "https://"},
		"File":           {Origin{Kind: HTTP, Address: "file:///a"}, "file:///a", "https://"},
		"Plain":          {Origin{Kind: HTTP, Address: "http://example.com/a"}, "http://example.com/a", "insecure: true"},
		"ShortDigest":    {Origin{Kind: HTTP, Address: "https://example.com", SHA256: "ab"}, "https://example.com", "64 hex"},
		"Reference":      {Origin{Kind: OCI, Address: "example.com:5000/a:v1@" + sum}, "example.com:5000/a:v1@" + sum, ""},
		"OCIUserinfo":    {Origin{Kind: OCI, Address: "me:hidden@example.com/a"}, "the address", "set secretRef"},
		"NoRepository":   {Origin{Kind: OCI, Address: "app:v1"}, "app:v1", "host/repository"},
		"TagWithPath":    {Origin{Kind: OCI, Address: "example.com/a:../b"}, "example.com/a:../b", "tag is not valid"},
		"Chart":          {Origin{Kind: Chart, Address: "oci://example.com", Name: "a", Version: "1.x"}, "chart a 1.x from oci://example.com", ""},
		"NameWithPath":   {chart("oci://example.com/t", "../a"), "chart ../a from oci://example.com/t", "host/repository"},
		"NameWithTag":    {chart("oci://example.com/t", "a:v1"), "chart a:v1 from oci://example.com/t", "host/repository"},
		"NameWithBreak":  {chart("https://example.com", "a\nb"), "chart a?b from https://example.com", ""},
		"NoKind":         {Origin{}, "the address", "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "String", c.text, c.origin.String())
			checkError(t, c.origin.Validate(), c.err)
		})
	}
}

func TestOriginOverrulesPin(t *testing.T) {
	a, b := digest("a"), digest("b")
	for name, c := range map[string]struct {
		origin    Origin
		pin, want Pin
		refresh   time.Duration
	}{
		"SHA256":     {Origin{Kind: HTTP, Address: "https://example.com", SHA256: strings.ToUpper(b[7:])}, Pin{"", a}, Pin{"", b}, 0},
		"Digest":     {Origin{Kind: OCI, Address: "example.com/a:v1@" + b}, Pin{"v1", a}, Pin{"v1", b}, 0},
		"SameTag":    {Origin{Kind: OCI, Address: "example.com/a"}, Pin{"latest", a}, Pin{"latest", a}, time.Hour},
		"OtherTag":   {Origin{Kind: OCI, Address: "example.com/a:v2"}, Pin{"v1", a}, Pin{}, time.Hour},
		"InRange":    {Origin{Kind: Chart, Address: "https://example.com", Name: "a", Version: "1.x"}, Pin{"v1.2.0", a}, Pin{"v1.2.0", a}, time.Hour},
		"OutOfRange": {Origin{Kind: Chart, Address: "https://example.com", Name: "a", Version: "2.x"}, Pin{"1.2.0", a}, Pin{}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			got, _, err := Request{Origin: c.origin, Pin: c.pin, Refresh: time.Hour}.normalize()
			checkError(t, err, "")
			equal(t, "pin", c.want, got.Pin)
			equal(t, "refresh", c.refresh, got.Refresh)
		})
	}
	_, _, err := Request{Origin: Origin{Kind: OCI, Address: "example.com/a"}, Pin: Pin{Digest: "../../b"}}.normalize()
	checkError(t, err, "recorded digest is not valid")
}
