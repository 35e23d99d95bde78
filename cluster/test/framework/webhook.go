package framework

import (
	"net"
	"sync/atomic"
	"testing"
)

// A Webhook is an admission webhook on loopback that accepts connections and never answers.
type Webhook struct {
	URL   string
	calls atomic.Int64
}

// Calls returns how many connections the API server has opened to it.
func (w *Webhook) Calls() int { return int(w.calls.Load()) }

// StartWebhook starts a Webhook, which lasts until the test ends.
func StartWebhook(tb testing.TB) *Webhook {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	Check(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	w := &Webhook{URL: "https://" + listener.Addr().String()}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close() //nolint:gocritic // Each stays open until the listener is closed.
			w.calls.Add(1)
		}
	}()
	return w
}

// DeadWebhook makes the writes of ConfigMaps with the label webhook=<namespace> hang and then fail, until the test ends.
func (c *Cluster) DeadWebhook() *Webhook {
	c.tb.Helper()
	w := StartWebhook(c.tb)
	const kind = "ValidatingWebhookConfiguration"
	name := c.Namespace + "-dead"
	c.Applyf(`{kind: %s, metadata: {name: %s}, webhooks: [{name: dead.example.org, sideEffects: None, admissionReviewVersions: [v1],
  timeoutSeconds: 30, clientConfig: {url: %q}, objectSelector: {matchLabels: {webhook: %s}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]}]}`, kind, name, w.URL, c.Namespace)
	c.tb.Cleanup(func() { c.Delete(kind, name) })
	return w
}
