package cloud

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const (
	amzDate = "20060102T150405Z"
	// signatureLife is what STS honours, whatever X-Amz-Expires says.
	signatureLife = 15 * time.Minute
)

var authorizationHeader = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

// A signature is a request's Signature Version 4, from its headers or its query.
type signature struct {
	keyID, scope, signedHeaders, value, date, sessionToken string
}

func signatureOf(r *http.Request) signature {
	query := r.URL.Query()
	s := signature{
		keyID: query.Get("X-Amz-Credential"), signedHeaders: query.Get("X-Amz-SignedHeaders"), value: query.Get("X-Amz-Signature"),
		date: query.Get("X-Amz-Date"), sessionToken: query.Get("X-Amz-Security-Token"),
	}
	if match := authorizationHeader.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		s = signature{keyID: match[1], signedHeaders: match[2], value: match[3], date: r.Header.Get("X-Amz-Date"), sessionToken: r.Header.Get("X-Amz-Security-Token")}
	}
	s.keyID, s.scope, _ = strings.Cut(s.keyID, "/")
	return s
}

// matches recomputes the signature without the SDK, for the region of the host that the request went to.
func (s signature) matches(r *http.Request, body []byte, secret string) bool {
	signedAt, err := time.Parse(amzDate, s.date)
	scope := []string{signedAt.Format("20060102"), strings.Split(r.Host, ".")[1], "sts", "aws4_request"}
	if err != nil || time.Since(signedAt).Abs() > signatureLife || s.scope != strings.Join(scope, "/") {
		return false
	}
	query := r.URL.Query()
	query.Del("X-Amz-Signature")
	canonical := []string{r.Method, "/", strings.ReplaceAll(query.Encode(), "+", "%20")}
	for name := range strings.SplitSeq(s.signedHeaders, ";") {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		canonical = append(canonical, name+":"+value)
	}
	canonical = append(canonical, "", s.signedHeaders, hexDigest(body))
	key := []byte("AWS4" + secret)
	for _, text := range append(scope, strings.Join([]string{"AWS4-HMAC-SHA256", s.date, s.scope, hexDigest([]byte(strings.Join(canonical, "\n")))}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key) == s.value
}

func hexDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
