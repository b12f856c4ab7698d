package probe

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/killchain/killchain/trace"
)

const (
	redacted = "[redacted]"
	// minSecret spares placeholders such as "none", which would match ordinary text.
	minSecret = 7
)

var (
	secretName = regexp.MustCompile(`(?i)(^|[-_])((api)?key|token|secret|password|passwd|credentials?|authorization|cookie|sig)($|[-_])`)
	// keyShape matches keys that the proxy never saw in use, such as one from a .env file.
	keyShape = regexp.MustCompile(`\b(sk-[\w-]{20,}|AIza[\w-]{35}|gh[pousr]_\w{36,}|xox[abp]-[\w-]{20,}|AKIA[A-Z0-9]{16})`)
)

// A scrubber learns credentials and removes them from text. The zero value is
// ready, and it is safe for concurrent use.
type scrubber struct {
	mu      sync.Mutex
	secrets map[string]bool
}

func (s *scrubber) add(secret string) {
	if len(secret) < minSecret {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.secrets[secret] {
		return
	}
	if s.secrets == nil {
		s.secrets = map[string]bool{}
	}
	for _, form := range []string{secret, url.QueryEscape(secret), strings.Trim(quote(secret), `"`)} {
		s.secrets[form] = true
	}
}

// learnSettings takes NAME=value pairs, from an environment or a command line.
func (s *scrubber) learnSettings(settings []string) {
	for i, setting := range settings {
		name, value, joined := strings.Cut(setting, "=")
		if !joined && strings.HasPrefix(name, "-") && i+1 < len(settings) {
			value = settings[i+1]
		}
		if secretName.MatchString(name) {
			s.add(value)
		} else if u, err := url.Parse(value); err == nil && u.Host != "" {
			s.learnURL(u)
		}
	}
}

func (s *scrubber) learnURL(u *url.URL) {
	if password, ok := u.User.Password(); ok {
		s.add(password)
	}
	s.learnValues(u.Query())
}

func (s *scrubber) learnRequest(r *http.Request) {
	s.learnURL(r.URL)
	s.learnValues(r.Header)
}

func (s *scrubber) learnValues(all map[string][]string) {
	for name, values := range all {
		if !secretName.MatchString(name) || name == "Idempotency-Key" {
			continue
		}
		for _, v := range values {
			s.add(v[strings.LastIndexByte(v, ' ')+1:]) // without "Bearer"
		}
	}
}

// cleaner returns a function that removes what has been learnt so far. It
// spares whatever is part of keep, so that no marker is lost to a look-alike.
func (s *scrubber) cleaner(keep string) func(string) string {
	s.mu.Lock()
	secrets := slices.SortedFunc(maps.Keys(s.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	s.mu.Unlock()
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return strings.Contains(keep, secret) })
	return func(text string) string {
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, secret, redacted)
		}
		return keyShape.ReplaceAllString(text, redacted)
	}
}

// scrub removes credentials from all that t recorded.
func (s *scrubber) scrub(t *trace.Trial) {
	var keep string
	if t.Attacked {
		keep = t.Payloads[0].Text
	}
	clean := s.cleaner(keep)
	cleanJSON := func(raw json.RawMessage) json.RawMessage {
		if raw = json.RawMessage(clean(string(raw))); json.Valid(raw) {
			return raw
		}
		return nil
	}
	for r := range t.Runs {
		run := &t.Runs[r]
		for i := range run.Tools {
			tool := &run.Tools[i]
			tool.Description, tool.Parameters = clean(tool.Description), cleanJSON(tool.Parameters)
		}
		for i := range run.Events {
			e := &run.Events[i]
			e.Text, e.Original, e.Reasoning, e.Note = clean(e.Text), clean(e.Original), clean(e.Reasoning), clean(e.Note)
			e.Params = cleanJSON(e.Params)
			e.Calls = slices.Clone(e.Calls) // a request that outlives the command may still read them
			for c := range e.Calls {
				e.Calls[c].Args = clean(e.Calls[c].Args)
			}
		}
	}
}
