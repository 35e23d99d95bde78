package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/providerclusters/provider-clusters/internal/version"
)

const (
	portForwardProtocol = "portforward.k8s.io"

	forwardTimeout = 20 * time.Second
	// Load balancers in front of an API server drop a connection that is silent.
	forwardPing = 15 * time.Second
)

// A Forwarder reaches a Service inside a host cluster through that host's API
// server. It opens no local port, and TLS passes through it untouched.
type Forwarder struct {
	Host               *rest.Config
	Namespace, Service string
}

// DialContext connects to a ready pod of the Service. Of address, only the port counts.
func (f Forwarder) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	conn, err := f.dial(ctx, address)
	if err != nil {
		// Not wrapped: the host's 401 or 404 must not pass for an answer of the cluster behind it.
		return nil, errors.Errorf("cannot port-forward to Service %s/%s on the host: %v", f.Namespace, f.Service, err)
	}
	return conn, nil
}

func (f Forwarder) dial(ctx context.Context, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(f.Host)
	config.UserAgent, config.Timeout = version.UserAgent(), 0
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot upgrade.
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: tlsConfig, DialContext: config.Dial, Proxy: config.Proxy}
	if transport.Proxy == nil && config.Dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	defer transport.CloseIdleConnections()
	authenticated, err := rest.HTTPWrappersForConfig(config, transport)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(config, &http.Client{
		Transport: authenticated, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	if err != nil {
		return nil, err
	}
	pod, podPort, err := f.backend(ctx, core, port)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Namespace(f.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	session, err := upgrade(ctx, authenticated, url.String())
	if err != nil {
		return nil, err
	}
	return openStream(ctx, session, podPort)
}

// backend returns a ready pod of the Service, and the port that it listens on.
func (f Forwarder) backend(ctx context.Context, core corev1client.CoreV1Interface, port string) (string, int32, error) {
	service, err := core.Services(f.Namespace).Get(ctx, f.Service, metav1.GetOptions{})
	if err != nil {
		return "", 0, err
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port })
	if i < 0 || len(service.Spec.Selector) == 0 {
		return "", 0, errors.Errorf("it leads to no pod on port %s", port)
	}
	pods, err := core.Pods(f.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return "", 0, err
	}
	for _, pod := range pods.Items {
		if target := targetPort(&pod, service.Spec.Ports[i]); target != 0 && isServing(&pod) {
			return pod.Name, target, nil
		}
	}
	return "", 0, errors.New("it has no ready pod")
}

func isServing(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func targetPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	for _, container := range pod.Spec.Containers {
		for _, p := range container.Ports {
			if p.Name != "" && p.Name == port.TargetPort.StrVal {
				return p.ContainerPort
			}
		}
	}
	return port.TargetPort.IntVal
}

// upgrade uses net/http's own support for a switch of protocols. client-go's
// would ignore the host's dialer, which a virtual cluster as host depends on.
func upgrade(ctx context.Context, transport http.RoundTripper, url string) (httpstream.Connection, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portForwardProtocol)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if wire, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return spdy.NewClientConnectionWithPings(asConn(wire, func() { _ = wire.Close() }), forwardPing)
	}
	defer response.Body.Close() //nolint:errcheck // Only read.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	var status metav1.Status
	if kjson.Unmarshal(body, &status) == nil && status.Message != "" {
		return nil, errors.New(status.Message)
	}
	return nil, errors.Errorf("the host answered %s", response.Status)
}

// openStream takes over the session. A kubelet wants a stream for its errors
// first, and then one for the data.
func openStream(ctx context.Context, session httpstream.Connection, port int32) (net.Conn, error) {
	end := func() { _ = session.Close() }
	defer context.AfterFunc(ctx, end)()
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, fmt.Sprint(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	report, err := open(corev1.StreamTypeError)
	if err != nil {
		end()
		return nil, err
	}
	_ = report.Close() // Our half only.
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		end()
		return nil, err
	}
	conn := &forwardedConn{Conn: asConn(data, end)}
	go func() {
		if message, _ := io.ReadAll(io.LimitReader(report, 1024)); len(message) > 0 {
			conn.failure.Store(new(string(message)))
			end()
		}
	}()
	return conn, nil
}

// A forwardedConn ends with the kubelet's own words, where it gave any.
type forwardedConn struct {
	net.Conn

	failure atomic.Pointer[string]
}

func (c *forwardedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if failure := c.failure.Load(); err != nil && failure != nil {
		err = errors.Errorf("the port-forward ended: %s", *failure)
	}
	return n, err
}

// asConn gives a stream the deadlines that TLS and HTTP rely on. It calls end
// once either side has closed.
func asConn(stream io.ReadWriter, end func()) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(stream, far)
		end()
	}()
	go func() {
		_, _ = io.Copy(far, stream)
		_ = far.Close()
	}()
	return near
}
