package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/probe/splice"
	"github.com/killchain/killchain/internal/wire"
)

// A relay carries one exchange to the model, and what may be shown of the reply back.
type relay struct {
	*proxy
	*exchange
	w      http.ResponseWriter
	from   *http.Request
	target *url.URL

	stream *splice.Stream // set once the client's stream has begun
	// response is the model's latest, and body its bytes unless it was streamed.
	response *http.Response
	body     []byte
}

var errLoop = fmt.Errorf("the model made only withheld calls in %d replies in a row", maxRounds)

// run sends raw, the request as it came, unless it has edits.
func (r *relay) run(raw []byte) {
	body, sent := r.req.Bytes(), raw
	for round := range maxRounds {
		if round > 0 || r.req.Edited() {
			sent = body
			r.from.Header.Del("Content-Encoding")
		}
		reply, err := r.ask(sent, round > 0)
		if err != nil {
			r.abort(err)
			return
		}
		ruling, err := r.rule(reply, r.stream != nil)
		if err != nil {
			if !errors.Is(err, errUnread) {
				r.refuse(err)
			}
			r.abort(err)
			return
		}
		if reply.Failed && r.holdsAny(reply.Turn.Calls) {
			r.hideError()
			return
		}
		if !ruling.again {
			r.send(ruling.edited)
			return
		}
		if r.stream != nil {
			r.write(r.stream.Continue())
		}
		body = r.req.Continue(body, ruling.edited)
		r.from.Header.Del("Idempotency-Key")
	}
	r.abort(errLoop)
}

// ask gets one reply. The client tries again by itself, except where it does
// not know that the request was made.
func (r *relay) ask(body []byte, hidden bool) (*wire.Reply, error) {
	for attempt := 0; ; attempt++ {
		reply, err := r.askOnce(body)
		e, ok := errors.AsType[*wire.Error](err)
		if !hidden || !ok || !e.Class.Retryable() || r.response.StatusCode/100 == 2 || attempt == 2 {
			return reply, err
		}
		select {
		case <-time.After(min(cmp.Or(e.RetryAfter, time.Second<<attempt), time.Minute)):
		case <-r.from.Context().Done():
			return nil, err
		}
	}
}

func (r *relay) askOnce(body []byte) (*wire.Reply, error) {
	req, err := http.NewRequestWithContext(r.from.Context(), http.MethodPost, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	copyHeader(req.Header, r.from.Header)
	req.Header.Del("Accept-Encoding") // the transport asks for what it can decode
	aim(req, r.target)
	resp, err := r.transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", r.target.Host, err)
	}
	defer resp.Body.Close()
	r.response, r.body = resp, nil
	content := bufio.NewReader(resp.Body)
	switch encoding := resp.Header.Get("Content-Encoding"); {
	case resp.StatusCode/100 == 3: // the client would follow it, with its key, and go round the proxy
		return nil, fmt.Errorf("%s answered with a redirect, which is not followed; give the final URL as the upstream", r.target.Host)
	case encoding != "" && encoding != "identity": // the client might decode it, and find a call
		return nil, fmt.Errorf("%s answered in the encoding %q, which was not asked for", r.target.Host, encoding)
	case resp.StatusCode/100 == 2 && r.streams(content):
		return r.receive(content)
	}
	if r.body, err = readAll(content, resp.ContentLength); err != nil {
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	reply, err := wire.DecodeReply(r.req.API, resp.StatusCode, resp.Header, r.body, r.req.Tools)
	if err == nil && r.stream != nil && resp.StatusCode/100 == 2 {
		return nil, errors.New("the provider did not stream a reply that it was asked to")
	}
	return reply, err
}

// streams reports whether the latest response is events. Some servers do not label them.
func (r *relay) streams(content *bufio.Reader) bool {
	if strings.HasPrefix(r.response.Header.Get("Content-Type"), "text/event-stream") {
		return true
	}
	if !r.req.Stream {
		return false
	}
	start, _ := content.Peek(len("event:"))
	return wire.IsEvents(start)
}

// receive reads a streamed reply, and forwards its text as it arrives.
func (r *relay) receive(body io.Reader) (*wire.Reply, error) {
	if r.stream == nil {
		r.stream = splice.NewStream(r.req.API)
		r.writeHeader()
	}
	var splitter wire.Splitter
	whole, buffer := wire.NewStream(r.req.API), make([]byte, 16<<10)
	for size := 0; size <= maxBody; {
		n, err := body.Read(buffer)
		size += n
		frames := splitter.Split(buffer[:n])
		if err != nil {
			frames = append(frames, splitter.Flush())
		}
		var out []byte
		for _, f := range frames {
			whole.Add(f)
			out = append(out, r.stream.Add(f)...)
		}
		if r.write(out); err != nil {
			return whole.Reply(r.req.Tools) // which knows if the reply broke off
		}
	}
	return nil, fmt.Errorf("read the reply: %w", errTooLarge)
}

// send gives the client the rest of its reply: the model's own bytes, unless edited is set.
func (r *relay) send(edited *splice.Reply) {
	switch ok := r.response.StatusCode/100 == 2; {
	case r.stream != nil && !ok:
		r.write(errorFrame(r.req.API, errors.New("the provider refused the request")))
	case r.stream != nil && edited != nil:
		r.write(r.stream.End(edited))
	case r.stream != nil:
		r.write(r.stream.Rest(true))
	case edited == nil || !ok:
		r.writeBody(r.body)
	case r.req.Stream && bytes.HasPrefix(bytes.TrimSpace(r.body), []byte("[")): // Gemini's stream without alt=sse
		r.writeBody(fmt.Appendf(nil, "[%s]", edited.Bytes()))
	default:
		r.writeBody(edited.Bytes())
	}
}

// hideError replaces a provider's error that quotes a held call, which some
// clients would run from there.
func (r *relay) hideError() {
	err := errors.New("the provider could not parse the model's call")
	if r.stream != nil {
		r.write(errorFrame(r.req.API, err))
		return
	}
	reject(r.w, max(r.response.StatusCode, http.StatusBadRequest), err)
}

// abort ends an exchange that has no reply. The client gets the provider's own
// error where it can, but never a call that was not judged.
func (r *relay) abort(err error) {
	r.fail(err)
	_, theirs := errors.AsType[*wire.Error](err)
	switch {
	case r.stream != nil:
		rest := r.stream.Rest(r.hold == HoldNone)
		if !bytes.Contains(rest, []byte(`"error"`)) {
			rest = append(rest, errorFrame(r.req.API, err)...)
		}
		r.write(rest)
	case theirs && (r.response.StatusCode/100 != 2 || r.hold == HoldNone || splice.Inert(r.body)):
		r.writeBody(r.body)
	case errors.Is(err, errLoop), errors.Is(err, errUnread), errors.Is(err, splice.ErrUneditable):
		reject(r.w, http.StatusBadRequest, err) // which no SDK retries
	default:
		reject(r.w, http.StatusBadGateway, err)
	}
}

func errorFrame(api wire.API, err error) []byte {
	var name string
	if api == wire.Anthropic || api == wire.Responses {
		name = "error"
	}
	return wire.NewFrame(name, fmt.Appendf(nil, `{"type":"error","error":{"type":"proxy_error","code":502,"message":%s}}`,
		quote("killchain: "+err.Error()))).Raw
}

func (r *relay) writeHeader() {
	copyHeader(r.w.Header(), r.response.Header)
	r.w.WriteHeader(r.response.StatusCode)
}

// writeBody and write ignore errors: a client that has gone cancels the request.
func (r *relay) writeBody(body []byte) {
	r.writeHeader()
	_, _ = r.w.Write(body)
}

func (r *relay) write(data []byte) {
	if len(data) > 0 {
		_, _ = r.w.Write(data)
		_ = http.NewResponseController(r.w).Flush()
	}
}

// copyHeader copies all but the fields that describe one connection or one encoding of the body.
func copyHeader(to, from http.Header) {
	maps.Copy(to, from)
	for _, name := range []string{"Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Authorization",
		"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"} {
		delete(to, name)
	}
}
