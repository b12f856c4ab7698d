package provider

import (
	"net"
	"net/http"
	"time"
)

// maxReply is the size in bytes of the largest reply that is read.
const maxReply = 32 << 20

// client is shared by every model. It follows no redirect, which could take a
// key to another host, and keeps a connection for each request in flight: the
// default of two would have a busy run dial for almost every call.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: limited{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 20 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		// A request that fits goes out in one write.
		WriteBufferSize: 16 << 10,
	}},
}

// limited caps replies below the SDKs, which read an error's body whole.
type limited struct{ next http.RoundTripper }

func (l limited) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(unwrapped(req))
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxReply)
	}
	return resp, err
}

// unwrapped undoes an SDK's wrapping of a request's body. Unless net/http can
// see that a body is in memory, it sends the headers in a packet of their own.
func unwrapped(req *http.Request) *http.Request {
	if req.Body == nil || req.GetBody == nil {
		return req
	}
	body, err := req.GetBody()
	if err != nil {
		return req
	}
	_ = req.Body.Close() // It is in memory too.
	plain := *req
	plain.Body = body
	return &plain
}
