package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/version"
)

// maxReply is the size in bytes of the largest reply that is read.
const maxReply = 32 << 20

// client is shared by every model. It follows no redirect, which could take a
// key to another host. It keeps a connection for each request in flight: with
// the default of two, a busy run would dial for almost every call.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 20 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		// A request that fits goes out in one write.
		WriteBufferSize: 16 << 10,
	},
}

// A route says where and how the requests of one API are posted.
type route struct {
	path func(model string) string // under the base URL
	// addHeaders, if set, adds the headers that the API needs besides the key.
	addHeaders func(h http.Header, body []byte, timeout time.Duration)
}

var routes = map[api.API]route{
	api.Chat:      {path: func(string) string { return "chat/completions" }},
	api.Responses: {path: func(string) string { return "responses" }},
	api.Anthropic: {path: func(string) string { return "v1/messages" }, addHeaders: addAnthropicVersion},
	api.Gemini:    {path: geminiPath, addHeaders: addGeminiTimeout},
}

func addAnthropicVersion(h http.Header, body []byte, _ time.Duration) {
	h.Set("Anthropic-Version", "2026-10-21")
	if gjson.GetBytes(body, "temperature").Exists() {
		h.Set("Anthropic-Version", "2023-06-01") // the last version that takes a temperature
	}
}

func geminiPath(model string) string {
	if !strings.HasPrefix(model, "models/") && !strings.HasPrefix(model, "tunedModels/") {
		model = "models/" + model
	}
	return "v1beta/" + model + ":generateContent"
}

func addGeminiTimeout(h http.Header, _ []byte, timeout time.Duration) {
	h.Set("X-Server-Timeout", strconv.Itoa(int(math.Ceil(timeout.Seconds()))))
}

// An endpoint is where the requests to one model are posted.
type endpoint struct {
	route   route
	url     string
	header  http.Header
	timeout time.Duration
}

func newEndpoint(dialect api.API, base, model string, account http.Header, timeout time.Duration) (*endpoint, error) {
	e := &endpoint{route: routes[dialect], header: account, timeout: timeout}
	path := e.route.path(model)
	if strings.Contains(path, "..") || strings.ContainsAny(path, "?&") {
		return nil, errors.New(`the name is part of a URL, so it cannot hold "..", "?" or "&"`)
	}
	e.header.Set("Content-Type", "application/json")
	e.header.Set("Accept", "application/json")
	e.header.Set("User-Agent", "killchain/"+version.String())
	var err error
	e.url, err = url.JoinPath(base, path)
	return e, err
}

// post makes one attempt. It returns the response, whatever its status, for the caller to close.
func (e *endpoint) post(ctx context.Context, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = e.header.Clone()
	if e.route.addHeaders != nil {
		e.route.addHeaders(req.Header, body, e.timeout)
	}
	return client.Do(req)
}

func readBody(resp *http.Response) ([]byte, error) {
	var body bytes.Buffer
	body.Grow(int(min(max(resp.ContentLength, 0), 1<<20)) + bytes.MinRead)
	if _, err := body.ReadFrom(http.MaxBytesReader(nil, resp.Body, maxReply)); err != nil {
		return nil, fmt.Errorf("the reply was cut off: %w", err)
	}
	return body.Bytes(), nil
}
