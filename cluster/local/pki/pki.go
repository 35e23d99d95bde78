// Package pki issues throwaway certificates for the local stack. No two
// authorities accept each other's certificates. Its functions panic instead of
// returning errors, because only a broken random source could make them fail.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// Year is the lifetime of authorities and server certificates.
const Year = 365 * 24 * time.Hour

// A Pair is a certificate and its private key, in PEM.
type Pair struct{ Cert, Key []byte }

// A CA is a certificate authority.
type CA struct {
	Pair

	cert *x509.Certificate
	key  crypto.Signer
}

// NewCA returns a new authority.
func NewCA(name string) *CA { return newCA(name, newKey()) }

// RSA keys are slow to generate, so all RSA authorities share one key and differ only by name.
var rsaKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

// NewRSACA returns a new authority with an RSA key, as Gardener needs.
func NewRSACA(name string) *CA { return newCA(name, rsaKey()) }

func newCA(name string, key crypto.Signer) *CA {
	cert := template(pkix.Name{CommonName: name + "-" + rand.Text()[:8]}, Year)
	cert.IsCA, cert.BasicConstraintsValid = true, true
	cert.KeyUsage |= x509.KeyUsageCertSign
	der := must(x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key))
	return &CA{Pair: encode(der, key), cert: must(x509.ParseCertificate(der)), key: key}
}

// Server issues a certificate for 127.0.0.1, localhost and the given names.
func (ca *CA) Server(names ...string) Pair {
	cert := template(pkix.Name{CommonName: "localhost"}, Year)
	cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	cert.DNSNames = append([]string{"localhost"}, names...)
	cert.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	return ca.issue(cert)
}

// Client issues a certificate that authenticates to Kubernetes as the user, in the groups.
// A negative life gives one that has already expired.
func (ca *CA) Client(life time.Duration, user string, groups ...string) Pair {
	cert := template(pkix.Name{CommonName: user, Organization: groups}, life)
	cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	return ca.issue(cert)
}

func (ca *CA) issue(cert *x509.Certificate) Pair {
	key := newKey()
	return encode(must(x509.CreateCertificate(rand.Reader, cert, ca.cert, key.Public(), ca.key)), key)
}

func template(subject pkix.Name, life time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   subject,
		NotBefore: now.Add(min(life, 0) - time.Minute),
		NotAfter:  now.Add(life),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

func newKey() crypto.Signer { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encode(cert []byte, key crypto.Signer) Pair {
	var block pem.Block
	switch key := key.(type) {
	case *rsa.PrivateKey:
		block = pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	case *ecdsa.PrivateKey:
		block = pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}
	}
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), Key: pem.EncodeToMemory(&block)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
