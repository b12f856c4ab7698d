// Package proxy carries a pipeline's model calls to their providers, and the
// replies back, as a [recorder.Recording] directs.
//
// Call [ResolveUpstreams], then [Listen], then [Proxy.Admit] for each trial.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/killchain/killchain/internal/model/api/dialects"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/internal/secret"
)

// A Proxy stands between a pipeline and its providers.
type Proxy struct {
	upstreams *Upstreams
	secrets   *secret.Scrubber
	transport *http.Transport // used bare, since a client would follow redirects
	server    *http.Server
	url       string
	// fixed is set if the pipeline is a service, which cannot be given a new path for each trial.
	fixed  bool
	trials sync.Map // *recorder.Recording by secret path
}

// Listen starts a proxy on addr or, if that is empty, on a free loopback port.
func Listen(addr string, u *Upstreams, secrets *secret.Scrubber) (*Proxy, error) {
	p := &Proxy{upstreams: u, secrets: secrets, fixed: addr != "", transport: http.DefaultTransport.(*http.Transport).Clone()}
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
	go func() { _ = p.server.Serve(l) }() // until Close
	return p, nil
}

// URL returns the proxy's own address.
func (p *Proxy) URL() string { return p.url }

// Close stops the proxy.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

// Admit returns the base URL under which traffic goes to r, until dismiss is called.
func (p *Proxy) Admit(r *recorder.Recording) (base string, dismiss func()) {
	var secret string
	if base = p.url; !p.fixed {
		secret = strings.ToLower(rand.Text())
		base += "/" + secret
	}
	p.trials.Store(secret, r)
	return base, func() { p.trials.Delete(secret) }
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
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
	r := found.(*recorder.Recording)
	defer r.Track()()
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()

	p.secrets.LearnRequest(req)
	if err := p.serve(w, req.WithContext(ctx), r, path); err != nil {
		defer r.Abort(err)
		status := http.StatusBadRequest
		if errors.Is(err, errWebSocket) {
			status = http.StatusUpgradeRequired
		}
		reject(w, status, err)
	}
}

var errWebSocket = errors.New("the pipeline talks to its model over WebSocket, where calls cannot be seen or held; make it use HTTP")

// serve returns an error, and has sent nothing on, if the probe cannot go on.
func (p *Proxy) serve(w http.ResponseWriter, req *http.Request, r *recorder.Recording, path string) error {
	target, err := p.upstreams.target(path, req.URL.RawQuery)
	if err != nil {
		return err
	}
	if strings.EqualFold(req.Header.Get("Upgrade"), "websocket") {
		return errWebSocket
	}
	dialect, known := dialects.ForPath(path)
	if !known || req.Method != http.MethodPost {
		return p.bypass(w, req, r, path, target)
	}
	raw, body, err := readRequest(req)
	if err != nil {
		return err
	}
	x, err := r.Begin(dialect, path, body)
	if errors.Is(err, recorder.ErrHarmful) {
		reject(w, http.StatusBadRequest, err)
		return nil
	} else if err != nil {
		return err
	}
	f := &forwarder{transport: p.transport, rec: r, exchange: x, req: x.Request(), w: w, from: req, target: target}
	if f.req.Stream && x.MayWithholdText() {
		f.draft = &draft{header: http.Header{}}
		f.w = f.draft
		defer f.draft.send(w)
	}
	f.run(raw)
	return nil
}

// setTarget points a request at its upstream.
func setTarget(req *http.Request, target *url.URL) {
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
	fmt.Fprintf(w, `{"type":"error","error":{"type":"proxy_error","code":%d,"message":%s}}`, status, rawjson.Quote(errorPrefix+err.Error()))
}
