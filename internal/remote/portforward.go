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

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/version"
)

const (
	portForwardProtocol = "portforward.k8s.io"

	forwardTimeout = requestTimeout
	// forwardPing keeps load balancers in front of the API server from dropping an idle connection.
	forwardPing = 15 * time.Second
)

// A Forwarder connects to a Service in a host cluster by a port-forward through the host's
// API server. It opens no local port, and does not terminate TLS.
type Forwarder struct {
	Host               *rest.Config
	Namespace, Service string
}

// DialContext connects to a ready pod of the Service. It uses only the port of address.
func (f Forwarder) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	// ctx has the values of the request that needs the connection, which may expect a stream.
	conn, err := f.dial(answer.Detach(ctx), address)
	if limit := (*answer.LimitError)(nil); errors.As(err, &limit) {
		return nil, errors.Wrapf(limit, "cannot port-forward to Service %s/%s on the host", f.Namespace, f.Service)
	}
	if err != nil {
		// Do not wrap err: the host's 401 or 404 must not be mistaken for a response from the target cluster.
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
	transport := answer.LimitBuffers(&http.Transport{TLSClientConfig: tlsConfig, DialContext: config.Dial, Proxy: config.Proxy})
	if transport.Proxy == nil && config.Dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	defer transport.CloseIdleConnections()
	authenticated, err := rest.HTTPWrappersForConfig(config, answer.NewSource().Transport(transport))
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(config, &http.Client{
		Transport: authenticated, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	if err != nil {
		return nil, err
	}
	pod, podPort, err := f.readyPod(ctx, core, port)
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

// readyPod returns a ready pod of the Service, and the port that it listens on.
func (f Forwarder) readyPod(ctx context.Context, core corev1client.CoreV1Interface, port string) (string, int32, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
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

// targetPort resolves a Service's named or numbered target port on a pod. It returns 0 if the pod lacks the name.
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

// upgrade opens a SPDY connection with net/http's support for switching protocols. client-go's upgrader
// ignores a custom dialer, which is needed when the host is itself a virtual cluster.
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
	if upgraded, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		guarded := struct {
			io.Reader
			io.Writer
		}{newFrameGuard(upgraded), upgraded}
		return spdy.NewClientConnectionWithPings(asConn(guarded, func() { _ = upgraded.Close() }), forwardPing)
	}
	defer response.Body.Close() //nolint:errcheck // Nothing was written.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	var status metav1.Status
	if kjson.Unmarshal(body, &status) == nil && status.Message != "" {
		return nil, errors.New(status.Message)
	}
	return nil, errors.Errorf("the host answered %s", response.Status)
}

// openStream opens the two streams that a kubelet expects: first one for errors, then one for data.
// It owns session, and closes it on failure or when the returned connection is closed.
func openStream(ctx context.Context, session httpstream.Connection, port int32) (net.Conn, error) {
	closeSession := func() { _ = session.Close() }
	defer context.AfterFunc(ctx, closeSession)()
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, fmt.Sprint(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	errorStream, err := open(corev1.StreamTypeError)
	if err != nil {
		closeSession()
		return nil, err
	}
	_ = errorStream.Close() // This closes only our sending side.
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		closeSession()
		return nil, err
	}
	conn := &forwardedConn{Conn: asConn(data, closeSession)}
	go func() {
		if message, _ := io.ReadAll(io.LimitReader(errorStream, 1024)); len(message) > 0 {
			conn.failure.Store(new(string(message)))
			closeSession()
		}
	}()
	return conn, nil
}

// A forwardedConn replaces a read error with the kubelet's error message, if it sent one.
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

// asConn wraps a stream in a net.Conn with the deadlines that TLS and HTTP need.
// It calls onClose once either side has closed.
func asConn(stream io.ReadWriter, onClose func()) net.Conn {
	local, piped := net.Pipe()
	go func() {
		_, _ = io.Copy(stream, piped)
		onClose()
	}()
	go func() {
		_, _ = io.Copy(piped, stream)
		_ = piped.Close()
	}()
	return local
}
