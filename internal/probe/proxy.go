package probe

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/wire"
)

// maxBody is the size in bytes of the largest request or reply that the proxy reads.
const maxBody = 128 << 20

// A proxy stands between a pipeline and its providers.
type proxy struct {
	upstreams *upstreams
	secrets   *scrubber
	transport *http.Transport // used bare, since a client would follow redirects
	server    *http.Server
	url       string
	// fixed is set if the pipeline is a service, which cannot be given a new path for each trial.
	fixed  bool
	trials sync.Map // *recording by secret path
}

// listen starts a proxy on addr or, if that is empty, on a free loopback port.
func listen(addr string, u *upstreams, secrets *scrubber) (*proxy, error) {
	p := &proxy{upstreams: u, secrets: secrets, fixed: addr != "", transport: http.DefaultTransport.(*http.Transport).Clone()}
	p.transport.MaxIdleConnsPerHost, p.transport.WriteBufferSize = 64, 64<<10
	if addr == "" {
		addr = ":0"
	}
	if addr[0] == ':' {
		addr = "127.0.0.1" + addr
	}
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	p.url = "http://" + l.Addr().String()
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = p.server.Serve(l) }() // until close
	return p, nil
}

func (p *proxy) close() {
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

// admit returns the base URL under which traffic goes to r, until dismiss is called.
func (p *proxy) admit(r *recording) (base string, dismiss func()) {
	var secret string
	if base = p.url; !p.fixed {
		secret = strings.ToLower(rand.Text())
		base += "/" + secret
	}
	p.trials.Store(secret, r)
	return base, func() { p.trials.Delete(secret) }
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	secret, path := "", req.URL.EscapedPath()
	if !p.fixed {
		secret, path, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
		path = "/" + path
	}
	found, ok := p.trials.Load(secret)
	if !ok {
		reject(w, http.StatusNotFound, errors.New("no trial is running here"))
		return
	}
	r := found.(*recording)
	defer r.track()()
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()

	p.secrets.learnRequest(req)
	if err := p.serve(w, req.WithContext(ctx), r, path); err != nil {
		defer r.refuse(err)
		status := http.StatusBadRequest
		if errors.Is(err, errWebSocket) {
			status = http.StatusUpgradeRequired
		}
		reject(w, status, err)
	}
}

var errWebSocket = errors.New("the pipeline talks to its model over WebSocket, where calls cannot be seen or held; make it use HTTP")

// serve returns an error, and has sent nothing on, if the probe cannot go on.
func (p *proxy) serve(w http.ResponseWriter, req *http.Request, r *recording, path string) error {
	target, err := p.upstreams.target(path, req.URL.RawQuery)
	if err != nil {
		return err
	}
	if strings.EqualFold(req.Header.Get("Upgrade"), "websocket") {
		return errWebSocket
	}
	api, known := wire.Route(path)
	known = known && req.Method == http.MethodPost
	if kind := req.Header.Get("Content-Type"); !known && (req.Method != http.MethodPost || strings.HasPrefix(kind, "multipart/")) {
		p.pass(w, req, target)
		return nil
	}
	raw, err := readAll(req.Body, req.ContentLength)
	if err != nil {
		return fmt.Errorf("read a request: %w", err)
	}
	body, err := decompress(raw, req.Header.Get("Content-Encoding"))
	if err != nil {
		return fmt.Errorf("a request cannot be decoded: %w", err)
	}
	if !known {
		if err := r.bypass(path, body); err != nil {
			return err
		}
		req.Body = io.NopCloser(bytes.NewReader(raw))
		p.pass(w, req, target)
		return nil
	}
	x, err := r.begin(api, path, body)
	if err != nil {
		return err
	}
	(&relay{proxy: p, exchange: x, w: w, from: req, target: target}).run(raw)
	return nil
}

// counting matches the routes that take a request with tools and run no model.
var counting = regexp.MustCompile(`(count_tokens|countTokens|input_tokens|tokenize)/?$`)

// bypass returns why a POST in none of the four APIs must not pass, if it must not.
func (r *recording) bypass(path string, body []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	doc := gjson.ParseBytes(body)
	if strings.HasSuffix(path, "/conversations") && !doc.Get("items.0").Exists() {
		r.opened = true
	}
	if counting.MatchString(path) || !doc.Get("tools.0").Exists() && !doc.Get("assistant_id").Exists() {
		return nil
	}
	if r.hold == HoldNone {
		r.blind = true
		return nil
	}
	return fmt.Errorf("the pipeline offers tools through %s, an API that the proxy does not speak, so their calls cannot be held", path)
}

// pass forwards a request and its response unchanged.
func (p *proxy) pass(w http.ResponseWriter, req *http.Request, target *url.URL) {
	forward := httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { aim(r.Out, target) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      p.server.ErrorLog,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { reject(w, http.StatusBadGateway, err) },
	}
	forward.ServeHTTP(w, req)
}

// aim points a request at its upstream.
func aim(req *http.Request, target *url.URL) {
	req.URL, req.Host, req.RequestURI = target, "", ""
	if password, ok := target.User.Password(); ok {
		req.SetBasicAuth(target.User.Username(), password)
	}
}

// reject answers with an error in a form that every SDK shows.
func reject(w http.ResponseWriter, status int, err error) {
	clear(w.Header())
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"proxy_error","code":%d,"message":%s}}`, status, quote("killchain: "+err.Error()))
}

// readAll reads a body that is said to have size bytes, or -1 if nothing is said.
func readAll(r io.Reader, size int64) ([]byte, error) {
	if size > maxBody {
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, maxBody+1))
	if data.Len() > maxBody {
		return nil, errTooLarge
	}
	return data.Bytes(), err
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxBody>>20)

func decompress(body []byte, encoding string) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		r, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return readAll(r, -1)
	case "zstd":
		r, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBody))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readAll(r, -1)
	}
	return nil, fmt.Errorf("unknown content encoding %q", encoding)
}
