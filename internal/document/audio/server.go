package audio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/model/catalog"
)

const (
	attempts       = 4
	maxWait        = 30 * time.Second
	requestTimeout = 10 * time.Minute
	maxReplySize   = 64 << 20
)

// A server is one endpoint of OpenAI's audio API, wherever it is hosted.
type server struct {
	name, url, model string
	key, keyVariable string
	client           http.Client
}

// newServer reads a spec as [NewTranscriber] describes it. A bare URL is asked for defaultModel.
func newServer(spec, path, defaultModel string, getenv func(string) string) (*server, error) {
	s := &server{name: spec, client: http.Client{
		Timeout: requestTimeout,
		// A redirect would take the recording, or the key, where the user did not send it.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	var base string
	name, rest, _ := strings.Cut(spec, "/")
	provider := catalog.Lookup(strings.ToLower(name))
	switch strings.ToLower(name) {
	case "http:", "https:":
		s.model, base = defaultModel, spec
	case "compat":
		s.model, base = record.SplitModel(rest)
	case "openai":
		s.model, base = rest, cmp.Or(getenv(provider.URLVar), provider.URL)
	}
	if provider != nil && base != "" {
		s.keyVariable = provider.KeyVars[0]
		if s.key = strings.TrimSpace(getenv(s.keyVariable)); s.key == "" && !provider.Local {
			return nil, fmt.Errorf("%s needs a key; set %s", spec, s.keyVariable)
		}
	}
	u, err := url.Parse(base)
	if err == nil && (u.User != nil || u.RawQuery != "") {
		return nil, errors.New("the URL has a password or a query, which would be recorded; use compat/NAME@URL and put the key in COMPAT_API_KEY")
	}
	if err != nil || s.model == "" || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q names no server; write a URL such as http://127.0.0.1:8091/v1, compat/NAME@URL or openai/NAME", spec)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path) + path
	s.url = u.String()
	return s, nil
}

// retryableError is a failure that may not happen on another attempt.
type retryableError struct {
	error
	wait time.Duration // as the server asked, or zero
}

// post returns the body of a successful reply, after retrying what can be retried.
func (s *server) post(ctx context.Context, contentType string, body []byte) ([]byte, error) {
	for attempt, backoff := 1, time.Second; ; attempt, backoff = attempt+1, 2*backoff {
		reply, err := s.try(ctx, contentType, body)
		t, ok := errors.AsType[retryableError](err)
		if !ok {
			return reply, err
		}
		if attempt == attempts {
			return nil, fmt.Errorf("after %d attempts: %w", attempts, t.error)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(max(t.wait, backoff), maxWait)):
		}
	}
}

func (s *server) try(ctx context.Context, contentType string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", contentType)
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	resp, err := s.client.Do(req)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w; start the server (scripts/local-model serves a Whisper)", err)
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return nil, retryableError{error: err}
	case err != nil:
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReplySize+1))
	switch {
	case err != nil:
		return nil, retryableError{error: fmt.Errorf("the reply was cut off: %w", err)}
	case len(reply) > maxReplySize:
		return nil, fmt.Errorf("the reply is larger than the limit of %d MiB", maxReplySize>>20)
	case resp.StatusCode != http.StatusOK:
		return nil, s.statusError(resp, reply)
	}
	return reply, nil
}

// statusError explains a reply other than 200.
func (s *server) statusError(resp *http.Response, body []byte) error {
	code := resp.StatusCode
	err := fmt.Errorf("HTTP %d: %q", code, excerpt(s.redact(string(body))))
	switch {
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")) // zero if absent
		return retryableError{err, time.Duration(seconds) * time.Second}
	case code == http.StatusUnauthorized && s.keyVariable == "":
		return fmt.Errorf("%w; to send a key, use compat/NAME@URL and set COMPAT_API_KEY", err)
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%w; check %s", err, s.keyVariable)
	case code == http.StatusNotFound:
		return fmt.Errorf("%w; check the model's name and the URL, which usually ends in /v1", err)
	}
	return err
}

// redact removes the key from what the server sent, since some quote it back.
// Placeholders such as "none" are too short to be secret, and may be words.
func (s *server) redact(text string) string {
	if len(s.key) < 8 {
		return text
	}
	return strings.ReplaceAll(text, s.key, "[key]")
}

// excerpt returns enough of another program's message to quote in an error.
func excerpt(text string) string { return fmt.Sprintf("%.300s", strings.TrimSpace(text)) }
